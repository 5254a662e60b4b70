select
    batch_id,
    tenant_id,
    business_date::text as business_date,
    declared,
    observed_row_count as row_count,
    fingerprint,
    freshness,
    manifest_created_at,
    (batch_id, partition_key) in (
        select batch_id, partition_key from {{ ledger }}.excuse
        where gate_run_id = {{ gate_run_id }}
    ) as excused
from {{ ledger }}.census
where gate_run_id = {{ gate_run_id }} and batch_id = any({{ batch_ids }}::text[])
order by batch_id, census.business_date, tenant_id;
