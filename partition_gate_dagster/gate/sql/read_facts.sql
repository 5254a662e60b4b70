-- gate_facts: what gate/standing.py needs to know about each partition. `Facts` there says what each column means.
{% set clock %}statement_timestamp(){% endset %}
-- The ledger has no statistics on rows so new, and the view looks each up by its keys.
set local enable_nestloop = on;

create temporary table gate_superseded on commit drop as
select batch_id, partition_key from {{ ledger }}.superseded_partition
where gate_run_id = {{ gate_run_id }};

set local enable_nestloop = off;

create temporary table gate_facts on commit drop as
with adoptions as (
    select published.batch_id, max(adoption.adopted_to) as adopted_to
    from {{ ledger }}.batch_publication as published
    inner join {{ ledger }}.adoption on published.gate_run_id = adoption.gate_run_id
    where published.feed = {{ feed }} and published.batch_id = any({{ batch_ids }}::text[])
    group by published.batch_id
),

moved as (
    select batch_id, partition_key, sum(row_count) as rows_moved from gate_moves
    group by batch_id, partition_key
),

partitions as (
    select
        gate_census.*,
        bool_or(published_revision is not null) over batch as batch_went_out_declared,
        bool_or(authorized) over batch as batch_is_authorized,
        bool_or(published_row_count > 0) over batch as batch_has_published_rows,
        bool_or(observed_row_count > 0) over batch as batch_has_landed_rows,
        bool_or(observed_row_count > 0) over (partition by batch_id, business_date) as date_has_landed_rows
    from gate_census
    window batch as (partition by batch_id)
)

select
    batch_id,
    partition_key,
    case
        when state = 'withdrawn' and (batch_id, partition_key) not in (
            select batch_id, partition_key from {{ ledger }}.standing_withdrawal
            where feed = {{ feed }} and batch_id = any({{ batch_ids }}::text[])
        ) then 'lifted'
        else coalesce(state, 'unpublished')
    end as state,
    (published_row_count > 0) is true as has_published_rows,
    declared,
    authorized,
    observed_row_count > 0 as has_landed_rows,
    has_completion,
    case
        when (observed_row_count < published_row_count) is not true then 'none'
        when observed_row_count + rows_moved >= published_row_count then 'accounted for'
        when observed_row_count = 0 and completion_states_landed_count then 'accounted for'
        else 'unexplained'
    end as shortfall,
    gate_superseded.batch_id is not null as superseded,
    case
        when published_revision <> revision.manifest_revision then 'new'
        when num_nulls(published_revision, revision.manifest_revision, revision.authorization_id) > 0 then 'same'
        when published_expected_row_count is not null and not authorized then 'edited'
        -- Another minimum does not say that the rows are wrong.
        when {{ settings.counts == 'exact' }} and published_expected_row_count <> authorized_row_count then 'edited'
        else 'same'
    end as revision,
    case
        when {{ settings.landing_retention is none }} then 'unset'
        when {% include 'gate/is_past_retention.sql' %} then 'past'
        else 'within'
    end as retention,
    case
        when revision.has_manifest then 'present'
        when batch_went_out_declared then 'gone'
        when not batch_is_authorized and coalesce(business_date, '-infinity') <= adopted_to then 'adopted'
        else 'never seen'
    end as manifest,
    case
        when date_has_landed_rows then 'no'
        when batch_has_landed_rows or batch_has_published_rows is not true then 'date'
        when {{ settings.deleted is not none }} and {{ newest_loads }}::jsonb ? batch_id then 'date'
        else 'batch'
    end as emptied
from partitions
inner join (select batch_id, has_manifest, manifest_revision, authorization_id from gate_revision) as revision
    using (batch_id)
left join adoptions using (batch_id)
left join moved using (batch_id, partition_key)
left join gate_superseded using (batch_id, partition_key);
