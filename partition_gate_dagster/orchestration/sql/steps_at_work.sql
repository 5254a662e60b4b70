select run_id from {{ ledger }}.dagster_step
where instance_id = {{ instance_id }} and work = {{ work }};
