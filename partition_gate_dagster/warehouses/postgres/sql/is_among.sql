((
    {{ batch }}::text collate "default",
    {{ ledger }}.partition_key({{ tenant }}::text collate "default", {{ business_date }}::date)
) in (
    select listed.batch_id, {{ ledger }}.partition_key(listed.tenant_id, listed.business_date) from {{ listed }}
))
