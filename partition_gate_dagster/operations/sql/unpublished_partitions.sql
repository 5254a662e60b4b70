-- The batch's partitions that have rows and are not published. After a restore, the ledger may not know that they were.
-- Their rows are those in the landing table or, failing that, those that the published table was found to have lost.
with landed as (
    select
        {{ ledger }}.partition_key(tenant_id, business_date) as partition_key,
        tenant_id, business_date, row_count, fingerprint
    from ({{ landed }}) as landed
),

last_change as (
    select distinct on (partition_key)
        {{ ledger }}.partition_key(tenant_id, business_date) as partition_key,
        tenant_id, business_date, row_count, fingerprint, cause
    from {{ ledger }}.partition_change
    inner join {{ ledger }}.publication using (publication_id)
    where feed = {{ feed }} and batch_id = {{ batch_id }}
    order by partition_key asc, publication_id desc
),

with_rows as (
    select * from landed
    union all
    select partition_key, tenant_id, business_date, row_count, fingerprint from last_change
    where cause = 'lost' and partition_key not in (select partition_key from landed)
),

holders as (
    select * from {{ ledger }}.published_partition
    where
        feed = {{ feed }}
        and partition_key = any(array(select partition_key from with_rows))
        and (batch_id = {{ batch_id }} or {{ exclusive }})
)

select
    {{ feed }} as feed,
    {{ batch_id }} as batch_id,
    tenant_id,
    business_date::text as business_date,
    0 as row_count,
    row_count as landed_row_count,
    fingerprint,
    partition_key not in (select partition_key from holders) as is_place_free
from with_rows
where
    partition_key not in (select partition_key from holders where batch_id = {{ batch_id }} and state <> 'withdrawn')
    and partition_key not in (
        select partition_key from {{ ledger }}.partition_status
        where feed = {{ feed }} and batch_id = {{ batch_id }} and outcome = 'superseded'
    )
    and (partition_key, fingerprint) not in (
        select partition_key, fingerprint from {{ ledger }}.standing_withdrawal
        where feed = {{ feed }} and batch_id = {{ batch_id }}
    )
    {% if tenants %}
    and tenant_id = any({{ tenants }}::text[])
    {% endif %}
    {% if business_date %}
    and business_date = {{ business_date }}
    {% endif %}
order by 4, 3;
