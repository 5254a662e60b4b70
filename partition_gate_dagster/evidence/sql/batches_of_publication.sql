_gate_batch_id = any(array(
    select batch_id from {{ ledger }}.batch_publication
    where publication_id = {{ publication_id }}
))
