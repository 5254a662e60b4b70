select distinct tenant_id from {{ ledger }}.erasure
where feed = {{ feed }};
