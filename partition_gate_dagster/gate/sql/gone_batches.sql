-- The batches that a status still shows, though they have gone from the inputs and hold nothing.
select batch.batch_id
from {{ ledger }}.batch_status as batch
inner join {{ ledger }}.batch_census as measured
    on batch.census_run_id = measured.gate_run_id and batch.batch_id = measured.batch_id
where
    batch.feed = {{ feed }}
    and measured.has_manifest = {{ has_manifest }}
    and batch.batch_id not in (select unnest({{ present_batch_ids }}::text[]))
    and {% include 'gate/holds_nothing.sql' %}

order by batch.batch_id;
