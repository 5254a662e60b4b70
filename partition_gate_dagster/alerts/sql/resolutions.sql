-- How each of the batches came to have no open finding.
select
    batch.batch_id,
    batch.final_decision,
    exists(
        select from {{ ledger }}.batch_publication
        where feed = batch.feed and batch_id = batch.batch_id and gate_run_id = batch.gate_run_id
    ) as published,
    array(
        select distinct finding.waiver_id from {{ ledger }}.finding_status as finding
        where
            finding.gate_run_id = batch.gate_run_id
            and finding.batch_id = batch.batch_id
            and finding.waiver_id is not null
    ) as waiver_ids
from {{ ledger }}.batch_status as batch
where batch.feed = {{ feed }} and batch.batch_id = any({{ batch_ids }}::text[]);
