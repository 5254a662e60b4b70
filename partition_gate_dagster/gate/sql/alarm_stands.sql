select exists(select from {{ ledger }}.batch_status where feed = {{ feed }} and batch_id is null) as stands;
