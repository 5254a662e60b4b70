-- Each partition that an open finding stands against; and, with no tenant, each refusal that has no partition.
with partitions as materialized (
    select
        *,
        bool_or(cardinality(reasons) > 0 and outcome <> 'superseded') over (partition by batch_id) as some_are_named
    from {{ ledger }}.partition_status
    where
        feed = {{ feed }} and batch_id = any(array(
            select batch.batch_id
            from {{ ledger }}.batch_status as batch
            inner join {{ ledger }}.finding_status as finding
                on batch.census_run_id = finding.gate_run_id and batch.batch_id = finding.batch_id
            where batch.feed = {{ feed }} and finding.is_open
            group by batch.batch_id
        ))
)

select
    batch_id,
    tenant_id,
    business_date,
    expected_row_count,
    observed_row_count,
    manifest_revision,
    manifest_owner as owner,
    (delivery_deadline <= now()) is not false as overdue,
    reasons || batch_reasons as reasons,
    final_decision,
    state,
    delivery_deadline,
    declared_totals,
    observed_totals,
    usual_row_count
from partitions
-- If a batch is stale and also lacks one tenant, list only that tenant.
where
    outcome in ('failed', 'waiting')
    and cardinality(case when some_are_named then reasons else batch_reasons end) > 0

union all

select
    batch.batch_id, null, null, null, null, null, null, true,
    array_agg(distinct finding.reason), batch.final_decision, 'held', null, null, null, null
from {{ ledger }}.batch_status as batch
inner join {{ ledger }}.finding_status as finding
    on batch.gate_run_id = finding.gate_run_id and batch.batch_id is not distinct from finding.batch_id
where
    batch.feed = {{ feed }}
    and finding.is_open
    and not exists (select from partitions where partitions.batch_id = batch.batch_id)
group by batch.batch_id, batch.final_decision

order by business_date, batch_id, tenant_id;
