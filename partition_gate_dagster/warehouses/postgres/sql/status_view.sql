create or replace view {{ view }} as
select
    batch_id,
    tenant_id,
    business_date,
    state,
    expected_row_count,
    observed_row_count,
    published_row_count,
    manifest_revision,
    freshness,
    reasons || batch_reasons as reasons,
    final_decision,
    delivery_deadline,
    judged_at,
    published_at,
    publication_id,
    gate_run_id
from {{ ledger }}.partition_status
where feed = {{ feed }};
