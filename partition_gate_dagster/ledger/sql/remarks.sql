-- The standing findings of these batches. One with no tenant is about its whole batch.
select
    finding.batch_id,
    finding.tenant_id,
    finding.business_date,
    finding.verdict,
    finding.reason,
    finding.detail,
    case when not finding.is_open then concat_ws(' ', finding.accepted_by, finding.waiver_id) end as accepted_by
from {{ ledger }}.batch_status as batch
inner join {{ ledger }}.finding_status as finding
    on batch.census_run_id = finding.gate_run_id and batch.batch_id = finding.batch_id
where batch.feed = {{ feed }} and batch.batch_id = any({{ batch_ids }}::text[])
order by finding.finding_id;
