create or replace view {{ view }} with (security_barrier) as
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
    gate_run_id,
    declared_totals,
    observed_totals,
    usual_row_count
from {{ ledger }}.partition_status
where feed = {{ feed }} and case
    when not row_security_active({{ published.text }}::regclass) then true
    when published_row_count > 0 then (tenant_id, business_date) in (select distinct * from {{ visible }})
    -- There are no rows to try the policies on, so it goes by the tenant.
    else tenant_id in (select distinct tenant_id from {{ visible }})
end;
