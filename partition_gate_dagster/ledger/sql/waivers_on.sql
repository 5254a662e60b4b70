-- The waivers of these batches, once for each partition that they name. One with no tenant is for its whole batch.
select distinct
    waiver.batch_id,
    finding.tenant_id,
    finding.business_date,
    waiver.waiver_id,
    waiver.waived_by,
    waiver.reason,
    waiver.state,
    waiver.ends_at
from {{ ledger }}.waiver_status as waiver
inner join {{ ledger }}.waived_finding on waiver.waiver_id = waived_finding.waiver_id
inner join {{ ledger }}.finding on waived_finding.finding_id = finding.finding_id
where waiver.feed = {{ feed }} and waiver.batch_id = any({{ batch_ids }}::text[])
order by waiver.waiver_id;
