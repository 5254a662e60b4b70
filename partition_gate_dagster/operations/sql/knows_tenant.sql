select
    exists(select from {{ ledger }}.published_partition where feed = any({{ feeds }}::text[]) and tenant_id = {{ tenant }})
    or exists(select from {{ ledger }}.erasure where feed = any({{ feeds }}::text[]) and tenant_id = {{ tenant }})
    or exists(select from {{ ledger }}.partition_status where feed = any({{ feeds }}::text[]) and tenant_id = {{ tenant }})
        as known;
