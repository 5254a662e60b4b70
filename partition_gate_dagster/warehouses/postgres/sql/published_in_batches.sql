{# The published rows of these batches, which the index on the date finds. #}
_gate_batch_id = any({{ batch_ids }}::text[]) and (
    _gate_business_date is null or _gate_business_date = any(array(
        select distinct gate_held.business_date from {{ ledger }}.published_partition as gate_held
        where gate_held.feed = {{ feed }} and gate_held.batch_id = any({{ batch_ids }}::text[])
    ))
)
