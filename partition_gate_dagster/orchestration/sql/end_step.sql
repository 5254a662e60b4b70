delete from {{ ledger }}.dagster_step
where instance_id = {{ instance_id }} and work = {{ work }} and run_id = {{ run_id }};
