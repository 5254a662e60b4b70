select batch_id, manifest_revision, tenant_id, business_date, expected_row_count as row_count
from ({{ lines }}) as declared where expected_row_count is not null;
