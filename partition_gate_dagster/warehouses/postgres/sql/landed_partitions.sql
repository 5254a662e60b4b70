select
    batch_id,
    tenant_id,
    business_date,
    count(*) as row_count,
    sum(row_hash) as fingerprint,
    bool_or(has_uncovered_value) as has_uncovered_value
from ({{ landed }}) as landed_rows
group by batch_id, tenant_id, business_date
