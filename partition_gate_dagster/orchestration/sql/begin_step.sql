insert into {{ ledger }}.dagster_step values ({{ instance_id }}, {{ run_id }}, {{ work }}) on conflict do nothing;
