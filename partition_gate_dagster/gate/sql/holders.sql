-- What stands in a feed on the listed tenants and dates, of whatever batch.
select batch_id, tenant_id, business_date::text as business_date, row_count
from {{ ledger }}.published_partition
where
    feed = {{ feed }}
    and partition_key = any(array(select {{ ledger }}.partition_key(tenant_id, business_date) from {{ listed }}));
