create table {{ table }} with (partitioning = array['_gate_business_date']) as
select *, varchar '' as _gate_batch_id, varchar '' as _gate_tenant_id, current_date as _gate_business_date,
    bigint '0' as _publication_id
from {{ landing }}
with no data
