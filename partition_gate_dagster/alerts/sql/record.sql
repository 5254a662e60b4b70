insert into {{ ledger }}.alert (feed, destination, batch_id, told, waiver_ids)
select {{ feed }}, {{ destination }}, batch_id, told, waiver_ids
from jsonb_to_recordset({{ rows | json }}) as sent (batch_id text, told text, waiver_ids bigint[]);
