-- The feed's lock is held until after the commit, so ids rise in commit order.
insert into {{ ledger }}.publication (feed, gate_run_id, evidence_digest, columns)
select {{ feed }}, gate_run_id, evidence_digest, {{ columns | json }}
from {{ ledger }}.seal
where gate_run_id = {{ gate_run_id }}
returning publication_id;
