with standing as materialized (
    select refusal.*, gate_run.gate_sql_revision
    from {{ ledger }}.batch_status as batch
    inner join {{ ledger }}.refusal on batch.gate_run_id = refusal.gate_run_id and batch.batch_id = refusal.batch_id
    inner join {{ ledger }}.gate_run on batch.gate_run_id = gate_run.gate_run_id
    where batch.feed = {{ feed }} and batch.batch_id = any({{ batch_ids }}::text[]) and batch.final_decision <> 'UNKNOWN'
),

judged as (
    select batch_census.*, now() as clock
    from {{ ledger }}.batch_census
    inner join standing using (gate_run_id, batch_id)
    where gate_run_id = any(array(select gate_run_id from standing))
),

lines as (
    {{ declared }}
),

completions as (
    select batch_id, sum(line_hash) as digest from ({{ completed }}) as completed
    group by batch_id
),

{% include 'gate/grounds.sql' %}

select
    batch_id,
    standing.gate_sql_revision,
    standing.grounds <> grounds.grounds as grounds_have_changed,
    standing.is_complete
from standing
inner join grounds using (batch_id);
