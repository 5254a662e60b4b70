select tenant_id, business_date from ({{ declared }}) as declared
where batch_id = {{ batch_id }}
union
select tenant_id, business_date from ({{ landed }}) as landed
union
select tenant_id, business_date from {{ ledger }}.partition_status
where feed = {{ feed }} and batch_id = {{ batch_id }};
