select
    _gate_batch_id as batch_id,
    _gate_tenant_id as tenant_id,
    _gate_business_date as business_date,
    {{ row_hash }}::bigint as row_hash
from {{ published }}
where {{ in_batches }}
