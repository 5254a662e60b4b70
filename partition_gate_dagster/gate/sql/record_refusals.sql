set local enable_nestloop = off;

insert into {{ ledger }}.refusal (gate_run_id, batch_id, grounds, is_complete)
with judged as (
    select *, measured_at as clock from {{ ledger }}.batch_census
    where gate_run_id = {{ gate_run_id }} and batch_id = any({{ is_complete | list }}::text[])
),

lines as (
    select * from {{ ledger }}.judged_manifest
    where gate_run_id = {{ gate_run_id }}
),

completions as (
    select batch_id, completions_digest as digest from judged
),

{% include 'gate/grounds.sql' %}

select {{ gate_run_id }}, batch_id, grounds, listed.is_complete::boolean
from grounds
inner join jsonb_each_text({{ is_complete }}) as listed (batch_id, is_complete) using (batch_id);
