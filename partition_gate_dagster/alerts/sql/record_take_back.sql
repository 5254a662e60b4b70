insert into {{ ledger }}.take_back_alert (feed, destination, kind, take_back_id)
select {{ feed }}, {{ destination }}, kind, take_back_id
from jsonb_to_recordset({{ rows | json }}) as sent (kind text, take_back_id bigint);
