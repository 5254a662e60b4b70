-- The failing partitions of these batches that `shares` gives for no date from `first` to `last`.
select batch_id, tenant_id, business_date, reasons || batch_reasons as reasons, count(*) over () as total
from {{ ledger }}.partition_status
where
    feed = {{ feed }}
    and batch_id = any({{ batch_ids }}::text[])
    and outcome = 'failed'
    and cardinality(reasons || batch_reasons) > 0
    and (business_date between {{ first }} and {{ last }} and octet_length(tenant_id) <= 500) is not true
order by business_date desc, tenant_id asc
limit {{ most }};
