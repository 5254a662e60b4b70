-- One row for each batch that has an open finding or could not be judged. `decision` is worked out from the findings
-- that count now, which a waiver's end or a deadline changes with no new run; it is NULL where none counts yet.
{% include 'reporting/batches_in_question.sql' %},

counted as (
    select
        batch_id,
        count(*) filter (where counts) as finding_count,
        array_agg(distinct tenant_id) filter (where counts and tenant_id is not null) as tenant_ids,
        array_agg(distinct reason) filter (where counts) as reasons,
        array_agg(distinct ended_waiver_id) filter (where counts and ended_waiver_id is not null) as ended_waiver_ids,
        case
            when bool_or(counts and verdict = 'manifest') then 'REJECT_MANIFEST'
            when bool_or(counts and verdict = 'freshness') then 'HOLD'
            when bool_or(counts) then 'RECOVER'
        end as decision
    from open_findings
    cross join lateral (select {% if alarming %} alarming {% else %} not waiting {% endif %} as counts) as chosen
    group by batch_id
)

select
    batches.batch_id,
    case when batches.final_decision = 'UNKNOWN' then 'UNKNOWN' else counted.decision end as decision,
    batches.manifest_revision,
    batches.problems,
    batches.gate_run_id,
    batches.evidence,
    coalesce(counted.finding_count, 0) as finding_count,
    coalesce(cardinality(counted.tenant_ids), 0) as tenant_count,
    coalesce(counted.tenant_ids, '{}') as tenant_ids,
    coalesce(counted.reasons, '{}') as reasons,
    coalesce(counted.ended_waiver_ids, '{}') as ended_waiver_ids
from batches
left join counted on array[batches.batch_id] = array[counted.batch_id]
left join {{ ledger }}.batch_census
    on batches.census_run_id = batch_census.gate_run_id and batches.batch_id = batch_census.batch_id
where batches.final_decision = 'UNKNOWN' or counted.finding_count is not null
order by batches.batch_id is not null, batch_census.last_business_date desc nulls last, batches.batch_id desc;
