{# The keys that `batch` declared when it was last authorized, less those that are erased or that a batch stands for. #}
select {{ ledger }}.partition_key(owed.tenant_id, owed.business_date)
from {{ ledger }}.authorized_partition as owed
where
    owed.authorization_id = (
        select max(authorization_id) from {{ ledger }}.revision_authorization
        where revision_authorization.feed = {{ feed }} and revision_authorization.batch_id = batch.batch_id
    )
    and owed.tenant_id not in (select tenant_id from {{ ledger }}.erasure where feed = {{ feed }})
    and not exists (
        select
        from {{ ledger }}.published_partition as published
        where
            published.feed = {{ feed }}
            and published.partition_key = {{ ledger }}.partition_key(owed.tenant_id, owed.business_date)
            -- Under `overlap: append`, another batch's rows do not replace these.
            and published.exclusive
    )
