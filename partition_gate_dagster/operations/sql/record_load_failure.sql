insert into {{ ledger }}.load_failure (feed, batch_id, tenant_id, business_date, error)
select {{ feed }}, batch_id, tenant_id, business_date, {{ error }}
from jsonb_to_recordset({{ partitions | json }}) as failed (batch_id text, tenant_id text, business_date date);
