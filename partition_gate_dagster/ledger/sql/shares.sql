-- Each batch's share of each partition on these dates.
select
    part.batch_id,
    part.tenant_id,
    part.business_date,
    part.outcome,
    part.final_decision,
    part.problems,
    part.manifest_revision,
    part.expected_row_count,
    part.observed_row_count,
    part.usual_row_count,
    part.declared_totals,
    part.observed_totals,
    part.published_state,
    part.published_row_count,
    part.publication_id,
    part.published_at,
    part.manifest_owner,
    part.freshness,
    part.gate_run_id,
    part.evidence,
    part.judged_at,
    part.state,
    part.delivery_deadline,
    coalesce(pruned.runs, 0) as pruned_runs,
    failure.error as loader_error,
    part.state = 'withdrawn' as is_withdrawn,
    case when part.state = 'withdrawn' then (
        select 'by ' || withdrawn.withdrawn_by || ': ' || withdrawn.reason
        from {{ ledger }}.standing_withdrawal as withdrawn
        where
            withdrawn.feed = {{ feed }}
            and withdrawn.batch_id = part.batch_id
            and withdrawn.partition_key = part.partition_key
        order by withdrawn.withdrawal_id desc
        limit 1
    ) end as withdrawal,
    excuse.why is not distinct from 'settled' as is_settled
from {{ ledger }}.partition_status as part
left join {{ ledger }}.excuse
    on
        part.census_run_id = excuse.gate_run_id
        and part.batch_id = excuse.batch_id
        and part.partition_key = excuse.partition_key
left join (
    select judgement.batch_id, count(*) as runs
    from {{ ledger }}.judgement
    inner join {{ ledger }}.pruned_run on judgement.gate_run_id = pruned_run.gate_run_id
    where judgement.feed = {{ feed }} and judgement.batch_id = any({{ batch_ids }}::text[])
    group by judgement.batch_id
) as pruned on part.batch_id = pruned.batch_id
left join (
    select distinct on (batch_id, tenant_id, business_date) *
    from {{ ledger }}.load_failure
    where feed = {{ feed }} and business_date = any({{ days }}::date[])
    order by batch_id asc, tenant_id asc, business_date asc, failed_at desc
) as failure
    on
        part.batch_id = failure.batch_id
        and part.tenant_id = failure.tenant_id
        and part.business_date = failure.business_date
        and part.judged_at < failure.failed_at
where
    part.feed = {{ feed }}
    and part.batch_id = any({{ batch_ids }}::text[])
    and part.business_date = any({{ days }}::date[])
    -- Dagster indexes its keys, and could not store a longer name.
    and octet_length(part.tenant_id) <= 500
    and part.outcome <> 'superseded'
order by part.batch_id;
