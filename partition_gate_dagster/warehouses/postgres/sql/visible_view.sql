-- The partitions whose rows the reader may see. It applies the reader's own rights even when `_status` reads it.
create or replace view {{ view }} with (security_invoker) as
select
    _gate_tenant_id as tenant_id,
    _gate_business_date as business_date
from {{ published }};
