-- Every batch's share of each tenant and date on which the ledger and the published table differ.
{% set is_its_withdrawal %}
withdrawn.feed = {{ feed }}
and withdrawn.batch_id = compared.batch_id
and withdrawn.partition_key = {{ ledger }}.partition_key(compared.tenant_id, compared.business_date)
{% endset %}
with in_table as (
    select
        *,
        {{ ledger }}.partition_key(tenant_id, business_date) as partition_key
    from ({{ holdings }}) as holdings
    -- Rows with no publication were put in by hand. `verify --against-ledger` reports them.
    where publication_id is not null
),

recorded as (
    select * from {{ ledger }}.published_partition
    where
        feed = {{ feed }}
        {% if among %}
        and batch_id = any(array(select batch_id from {{ among }}))
        and (business_date = any(array(select business_date from {{ among }})) or business_date is null)
        {% endif %}
),

compared as (
    select
        batch_id,
        coalesce(recorded.tenant_id, in_table.tenant_id) as tenant_id,
        coalesce(recorded.business_date, in_table.business_date) as business_date,
        recorded.state,
        recorded.row_count,
        recorded.fingerprint,
        recorded.freshness,
        recorded.manifest_revision,
        recorded.manifest_created_at,
        recorded.publication_id,
        coalesce(in_table.row_count, 0) as table_rows,
        coalesce(in_table.publication_id, 0) as table_publication_id,
        bool_or(
            coalesce(recorded.row_count, 0) <> coalesce(in_table.row_count, 0)
            or recorded.publication_id <> in_table.publication_id
        ) over (partition by partition_key) as differs
    from recorded
    full join in_table using (batch_id, partition_key)
)

select
    *,
    business_date::text as business_date,
    case
        when tenant_id in (select tenant_id from {{ ledger }}.erasure where feed = {{ feed }}) then 'erase'
        -- A withdrawal that was repeated after a restore of the ledger found no rows to remove.
        when state = 'withdrawn' and exists (
            select from {{ ledger }}.standing_withdrawal as withdrawn
            where {{ is_its_withdrawal }} and withdrawn.confirmed_by >= compared.table_publication_id
        ) then 'withdraw'
        -- Restated rows count again if their restatement is lost, so mending.py decides on those.
        -- Rows that were withdrawn before they were restated do not.
        else (
            select case when changed.change = 'written' then 'corrected' else nullif(changed.cause, 'restated') end
            from {{ ledger }}.partition_change as changed
            inner join {{ ledger }}.publication on changed.publication_id = publication.publication_id
            where
                publication.feed = {{ feed }}
                and changed.batch_id = compared.batch_id
                and changed.business_date = compared.business_date
                and left(changed.tenant_id, 100) = left(compared.tenant_id, 100)
                and changed.tenant_id = compared.tenant_id
                and changed.publication_id > compared.table_publication_id
                and changed.cause in ('corrected', 'restated', 'dropped', 'withdraw')
                and case
                    when changed.cause <> 'withdraw' then coalesce(compared.row_count, 0) = 0
                    -- A withdrawal that was lifted stays lifted.
                    else exists (
                        select from {{ ledger }}.standing_withdrawal as withdrawn
                        where {{ is_its_withdrawal }}
                    )
                end
                and (changed.change = 'withdrawn' or changed.row_count = 0)
            order by changed.cause = 'withdraw' desc, changed.publication_id desc
            limit 1
        )
    end as removed_for
from compared
where differs;
