insert into {{ ledger }}.adoption (gate_run_id, adopted_to, adopted_by, reason)
values ({{ gate_run_id }}, {{ adopted_to }}, {{ adopted_by }}, {{ reason }});
