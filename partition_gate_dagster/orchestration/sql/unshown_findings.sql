-- The open findings that turn no partition red. An UNKNOWN decision is one row with no verdict.
with standing as materialized (
    select * from {{ ledger }}.batch_status
    where feed = {{ feed }}
),

refusals as (
    -- A refused batch with no partitions, such as one that sent neither a manifest nor rows.
    select gate_run_id, batch_id, final_decision, problems, false as is_audit, false as published_whole
    from standing
    where
        final_decision not in ('PUBLISH', 'ADOPT')
        and not exists (
            select from {{ ledger }}.census
            where census.gate_run_id = standing.census_run_id and census.batch_id = standing.batch_id
        )

    union all

    -- Only an audit of a published batch can be newer than the judgement that stands.
    select audit.gate_run_id, audit.batch_id, audit.final_decision, audit.problems, true, standing.published_whole
    from standing
    cross join lateral (
        select * from {{ ledger }}.judgement
        where feed = {{ feed }} and batch_id = standing.batch_id and judgement_id > standing.judgement_id
        order by judgement_id desc
        limit 1
    ) as audit
    where audit.final_decision not in ('PUBLISH', 'ADOPT')
)

select
    refusals.batch_id,
    refusals.is_audit,
    finding.tenant_id,
    finding.business_date,
    finding.verdict,
    finding.reason,
    finding.detail
from refusals
inner join {{ ledger }}.finding_status as finding
    on refusals.gate_run_id = finding.gate_run_id and refusals.batch_id is not distinct from finding.batch_id
where
    finding.is_open
    -- In a batch that is partly published, the partitions that are not yet due are still waiting.
    and (not refusals.is_audit or refusals.published_whole or finding.overdue or finding.published_before)

union all

select batch_id, is_audit, null, null, null, 'UNKNOWN', array_to_string(problems, ' ')
from refusals
where final_decision = 'UNKNOWN'

order by batch_id, business_date, tenant_id, reason;
