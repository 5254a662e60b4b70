-- An `unverified` partition can no longer be measured. A waived one keeps the findings that it went out with, so that
-- its waiver still accepts them and they reopen when it ends. A withdrawn one stays WITHDRAWN.
insert into {{ ledger }}.finding (
    gate_run_id, batch_id, tenant_id, business_date, verdict, reason, severity,
    expected_row_count, observed_row_count, detail, overdue, published_before
)
with unverified as (
    select gate_held.*
    from gate_held
    inner join gate_standing using (batch_id, partition_key)
    where gate_standing.standing = 'unverified'
),

waived as materialized (
    select finding.*, {{ ledger }}.partition_key(finding.tenant_id, finding.business_date) as partition_key
    from {{ ledger }}.finding
    where
        finding.gate_run_id = any(array(select distinct confirmed_in_run from unverified))
        and (select accepted_by from {{ ledger }}.acceptance where finding_id = finding.finding_id) = 'waiver'
)

select
    {{ gate_run_id }}, waived.batch_id, waived.tenant_id, waived.business_date, waived.verdict, waived.reason,
    waived.severity, waived.expected_row_count, waived.observed_row_count, waived.detail, true, true
from unverified
-- The empty key is that of a finding about the whole batch.
cross join unnest(array[unverified.partition_key, '']) as subject (partition_key)
inner join waived
    on
        unverified.confirmed_in_run = waived.gate_run_id
        and unverified.batch_id = waived.batch_id
        and subject.partition_key = waived.partition_key
where unverified.state = 'waived'
union
select
    {{ gate_run_id }}, batch_id, tenant_id, business_date, 'rows', 'WITHDRAWN', 'fail', null, null,
    'its manifest line has gone since; have it delivered again, or end it with `authorize`', true, true
from unverified
where state = 'withdrawn';
