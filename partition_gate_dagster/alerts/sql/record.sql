insert into {{ ledger }}.alert (feed, destination, batch_id, told, waiver_ids)
select {{ feed }}, {{ destination }}, batch_id, told, waiver_ids
from jsonb_to_recordset({{ news | json }}) as news (batch_id text, told text, waiver_ids bigint[]);
