select batch_id, gate_run_id, evidence
from {{ ledger }}.batch_status
where feed = {{ feed }} and batch_id is not null;
