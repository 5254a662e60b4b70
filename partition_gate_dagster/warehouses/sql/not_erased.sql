({{ tenant }}::text collate "default" in (
    select gate_erasure.tenant_id from {{ ledger }}.erasure as gate_erasure
    where gate_erasure.feed = {{ feed }}
)) is not true
