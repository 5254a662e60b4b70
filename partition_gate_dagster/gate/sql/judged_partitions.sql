select
    batch_id,
    tenant_id,
    business_date::text as business_date,
    declared,
    observed_row_count as row_count,
    fingerprint,
    freshness,
    manifest_created_at,
    coalesce(why, case when batch_id = any({{ followed }}::text[]) then 'adopted' else 'judge' end) as standing
from {{ ledger }}.census
left join (select * from {{ ledger }}.excuse where gate_run_id = {{ gate_run_id }}) as excuse
    using (batch_id, partition_key)
where census.gate_run_id = {{ gate_run_id }} and batch_id = any({{ batch_ids }}::text[])
order by batch_id, census.business_date, tenant_id;
