select
    {{ feed }} as feed,
    batch_id,
    tenant_id,
    business_date::text as business_date,
    sum(row_count)::bigint as row_count
from (
    select batch_id, tenant_id, business_date, row_count from ({{ holdings }}) as holdings
    where tenant_id = {{ tenant }}
    union all
    select batch_id, tenant_id, business_date, 0 from {{ ledger }}.published_partition
    where feed = {{ feed }} and tenant_id = {{ tenant }}
) as partitions
group by batch_id, tenant_id, business_date
order by 4, 2;
