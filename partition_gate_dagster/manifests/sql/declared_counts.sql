select tenant_id, business_date, batch_id, manifest_revision, expected_row_count
from ({{ declared }}) as declared
where expected_row_count is not null;
