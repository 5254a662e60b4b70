-- Each pair of partitions in gate_moved_keys, and how many of its keys are no longer landed where they are published.
{% set key_columns %}{% for _ in key %}, {{ ('key_' ~ loop.index) | identifier }}{% endfor %}{% endset %}
with moved as (
    select distinct *, {{ ledger }}.partition_key(tenant_id, business_date) as partition_key from gate_moved_keys
),

still_landed as (
    select distinct
        true as is_still_there,
        batch_id,
        {{ ledger }}.partition_key(tenant_id, business_date) as partition_key
        {{ key_columns }}
    from ({{ landed }}) as landed
    where (batch_id {{ key_columns }}) in (select batch_id {{ key_columns }} from gate_moved_keys)
)

select
    batch_id,
    tenant_id,
    business_date::text as business_date,
    other_batch_id,
    other_tenant_id,
    other_business_date::text as other_business_date,
    count(*) filter (where is_still_there is null) as rows_that_left
from moved
left join still_landed using (batch_id, partition_key {{ key_columns }})
group by 1, 2, 3, 4, 5, 6
order by 1, 2, 3, 4, 5, 6;
