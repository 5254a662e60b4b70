{# The rows of those batches on those dates, which the index on the date finds. #}
_gate_batch_id = any({{ batch_ids }}::text[])
and (_gate_business_date = any({{ dates }}::date[]) or _gate_business_date is null)
