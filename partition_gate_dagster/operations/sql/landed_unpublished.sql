-- The batches with rows in a partition of which they have published none, and for which no other batch stands.
select distinct batch_id
from ({{ landed }}) as landed
where (batch_id, {{ ledger }}.partition_key(tenant_id, business_date)) not in (
    select batch_id, partition_key from {{ ledger }}.partition_status
    where
        feed = {{ feed }}
        and batch_id = any(array(select distinct batch_id from ({{ landed }}) as landed))
        and (published_row_count > 0 or outcome = 'superseded')
);
