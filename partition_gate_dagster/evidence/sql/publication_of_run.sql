select * from {{ ledger }}.publication
where gate_run_id = {{ gate_run_id }};
