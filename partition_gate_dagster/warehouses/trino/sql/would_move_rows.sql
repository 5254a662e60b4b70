select true from {{ rows }}
where _gate_batch_id is not null and {{ landed }} is distinct from {{ published }}
limit 1
