select
    batch_id, tenant_id, business_date, observed_row_count, fingerprint, newest_loaded_at,
    future_rows, rows_without_load_time, rows_without_key, repeated_rows,
    '{' || array_join(totals, ',') || '}' as totals
from {{ table }}
