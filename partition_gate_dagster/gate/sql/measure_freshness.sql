-- gate_batches: one row a batch, with its totals and its age.
-- gate_census: gate_partitions, with each partition's age and usual size.
{% set credible %}statement_timestamp() + interval '5 minutes'{% endset %}
{% set per_partition = settings.freshness_per == 'partition' %}
{% macro freshness_of(moment) %}
case
    when {{ moment | identifier }} is null then 'unknown'
    {% for verdict, limit in [('error', error_after), ('warn', warn_after)] if limit is not none %}
    when {{ moment | identifier }} < statement_timestamp() - {{ limit }} then {{ verdict }}
    {% endfor %}
    else 'pass'
end
{% endmacro %}
create temporary table gate_batches on commit drop as
with totals as (
    select
        batch_id,
        count(*) filter (where is_present) as partition_count,
        sum(expected_row_count) as expected_row_count,
        sum(observed_row_count) as observed_row_count,
        max(manifest_created_at) as manifest_created_at,
        min(coalesce(delivery_deadline, '-infinity')) filter (where declared) as first_deadline,
        min(business_date) as first_business_date,
        max(business_date) as last_business_date,
        max(newest_loaded_at) as newest_loaded_at,
        case
            when sum(observed_row_count) > 0 then max(newest_loaded_at)
            else max(completed_at) filter (where completed_at <= {{ credible }})
        end as newest_at,
        case
            when sum(observed_row_count) > 0 then sum(future_rows) > 0
            else bool_or(completed_at > {{ credible }})
        end as has_future_time
    from gate_partitions
    group by batch_id
),

completed as (
    select batch_id, sum(line_hash) as completions_digest from gate_completions group by batch_id
)

select
    gate_revision.*,
    statement_timestamp() as measured_at,
    coalesce(completed.completions_digest, 0) as completions_digest,
    coalesce(totals.partition_count, 0) as partition_count,
    coalesce(totals.expected_row_count, 0) as expected_row_count,
    coalesce(totals.observed_row_count, 0) as observed_row_count,
    totals.manifest_created_at,
    nullif(totals.first_deadline, '-infinity') as first_deadline,
    totals.first_business_date,
    totals.last_business_date,
    totals.newest_at,
    greatest(totals.newest_loaded_at, loads.newest_load::timestamptz) as newest_load,
    coalesce(totals.has_future_time, false) as has_future_time,
    {{ freshness_of('newest_at') }} as freshness
from gate_revision
left join totals using (batch_id)
left join completed using (batch_id)
left join jsonb_each_text({{ newest_loads }}) as loads (batch_id, newest_load) using (batch_id);

create temporary table gate_census on commit drop as
with aged as (
    select
        gate_partitions.*,
        usual.usual_row_count,
        usual.usual_dates,
        usual.is_low is true as is_low,
        gate_batches.freshness as batch_freshness,
        {% if per_partition %}
        declared_empty and gate_partitions.observed_row_count = 0 as aged_by_completion
        {% else %}
        gate_batches.observed_row_count = 0 as aged_by_completion
        {% endif %}
    from gate_partitions
    inner join gate_batches using (batch_id)
    left join json_to_recordset({{ usual | json }}) as usual (
        batch_id text, partition_key text, usual_row_count bigint, usual_dates date[], is_low boolean
    ) using (batch_id, partition_key)
),

timed as (
    select
        *,
        case
            when not aged_by_completion then newest_loaded_at
            when completed_at <= {{ credible }} then completed_at
        end as newest_at,
        future_rows > 0 or (aged_by_completion and completed_at > {{ credible }}) is true as has_future_time
    from aged
)

{% if per_partition %}
, last_measured as (
    select batch.batch_id, batch.census_run_id as gate_run_id
    from {{ ledger }}.batch_status as batch
    inner join {{ ledger }}.gate_run on batch.census_run_id = gate_run.gate_run_id
    where batch.feed = {{ feed }}
        and batch.batch_id = any({{ batch_ids }}::text[])
        and gate_run.plan -> 'settings' ->> 'freshness_per' = 'partition'
),

passed_before as (
    select batch_id, partition_key, observed_row_count, fingerprint, true as stays_passed
    from {{ ledger }}.census
    inner join last_measured using (gate_run_id, batch_id)
    where gate_run_id = any(array(select gate_run_id from last_measured)) and freshness = 'pass'
)

select
    timed.*,
    case when stays_passed then 'pass' else {{ freshness_of('newest_at') }} end as freshness
from timed
left join passed_before using (batch_id, partition_key, observed_row_count, fingerprint);
{% else %}
select *, batch_freshness as freshness from timed;
{% endif %}

analyze gate_batches, gate_census;
