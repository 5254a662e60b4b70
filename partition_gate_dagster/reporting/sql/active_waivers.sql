-- The waivers in force that accept a finding of a partition in scope, or of a whole batch that has one.
-- An erased tenant has no findings and no partitions.
with accepted as (
    select
        waived_finding.waiver_id,
        finding.tenant_id,
        finding.reason,
        case
            when finding.tenant_id is not null or finding.business_date is not null
                then {% include 'reporting/in_scope.sql' %}
            else exists (
                select from {{ ledger }}.census
                where
                    gate_run_id = finding.gate_run_id
                    and batch_id = finding.batch_id
                    and {% include 'reporting/in_scope.sql' %}
                    and (tenant_id in (select tenant_id from {{ ledger }}.erasure where feed = {{ feed }})) is not true
            )
        end as in_scope
    from {{ ledger }}.waiver_status as waiver
    inner join {{ ledger }}.waived_finding on waiver.waiver_id = waived_finding.waiver_id
    inner join {{ ledger }}.finding on waived_finding.finding_id = finding.finding_id
    where
        waiver.feed = {{ feed }} and waiver.state = 'active'
        and (finding.tenant_id in (select tenant_id from {{ ledger }}.erasure where feed = {{ feed }})) is not true
),

summed as (
    select
        waiver_id,
        array_agg(distinct tenant_id) filter (where in_scope and tenant_id is not null) as tenant_ids,
        array_agg(distinct reason) filter (where in_scope) as reasons
    from accepted
    group by waiver_id
    having bool_or(in_scope)
)

select
    waiver.waiver_id,
    waiver.batch_id,
    waiver.waived_by,
    waiver.reason,
    waiver.expires_at,
    coalesce(summed.tenant_ids, '{}') as tenant_ids,
    summed.reasons
from summed
inner join {{ ledger }}.waiver on summed.waiver_id = waiver.waiver_id
order by waiver.expires_at, waiver.waiver_id;
