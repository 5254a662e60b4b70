select distinct batch_id from {{ ledger }}.published_partition
where feed = {{ feed }} and batch_id = any({{ batch_ids }}::text[]);
