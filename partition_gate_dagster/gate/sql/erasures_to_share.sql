-- The tenants that were erased from another feed of the delivery, and not from this one.
select distinct on (tenant_id) *
from {{ ledger }}.erasure
where
    feed = any({{ feeds }}::text[])
    and tenant_id not in (select tenant_id from {{ ledger }}.erasure where feed = {{ feed }})
order by tenant_id asc, erasure_id desc;
