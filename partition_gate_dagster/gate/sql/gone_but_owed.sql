-- The batches that are neither declared nor landed any more, and still owe what their manifest once declared.
select batch.batch_id, measured.has_manifest as was_judged_with_manifest
from {{ ledger }}.batch_status as batch
inner join {{ ledger }}.batch_census as measured
    on batch.census_run_id = measured.gate_run_id and batch.batch_id = measured.batch_id
where
    batch.feed = {{ feed }}
    and batch.batch_id not in (select unnest({{ present_batch_ids }}::text[]))
    and {% include 'gate/holds_nothing.sql' %}

order by batch.batch_id;
