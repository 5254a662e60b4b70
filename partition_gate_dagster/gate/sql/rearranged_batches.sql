-- The published batches in which a row can have moved: those of which at least two partitions have changed.
with held as (
    select * from {{ ledger }}.published_partition
    where feed = {{ feed }} and batch_id = any({{ batch_ids }}::text[]) and row_count > 0
),

landed as (
    select batch_id, fingerprint, {{ ledger }}.partition_key(tenant_id, business_date) as partition_key
    from ({{ census }}) as census
    where batch_id in (select batch_id from held)
)

select batch_id
from held
full join landed using (batch_id, partition_key)
where held.fingerprint is distinct from landed.fingerprint
group by batch_id
having count(*) > 1 and count(held.fingerprint) > 0 and count(landed.fingerprint) > 0;
