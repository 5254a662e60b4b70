insert into {{ ledger }}.seal (gate_run_id, evidence, evidence_digest)
values ({{ gate_run_id }}, {{ evidence }}, {{ evidence_digest }});
