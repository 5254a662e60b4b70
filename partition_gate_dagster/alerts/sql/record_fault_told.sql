insert into {{ ledger }}.fault_alert (fault_id, destination, told)
select fault_id, {{ destination }}, told
from jsonb_to_recordset({{ rows | json }}) as sent (fault_id bigint, told text);
