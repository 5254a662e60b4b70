_gate_batch_id in ({{ batch_ids }})
and (_gate_business_date in ({{ dates }}){% if undated %} or _gate_business_date is null{% endif %})
