-- The published table was dropped, emptied or renamed. Withdraw in the ledger what is no longer in it.
with emptied as (
    insert into {{ ledger }}.publication (feed)
    select {{ feed }}
    where exists (select from {{ ledger }}.published_partition where feed = {{ feed }} and row_count > 0)
    returning publication_id
),

forgotten as (
    delete from {{ ledger }}.published_partition
    where feed = {{ feed }} and exists (select from emptied)
    returning *
)

insert into {{ ledger }}.partition_change (
    publication_id, batch_id, tenant_id, business_date, change, row_count, fingerprint
)
select emptied.publication_id, batch_id, tenant_id, business_date, 'withdrawn', row_count, fingerprint
from forgotten
cross join emptied;
