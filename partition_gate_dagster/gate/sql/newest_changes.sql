-- Two partitions that any older copy of the table has otherwise: the last to be written, and the last to lose rows.
(
    select changed.batch_id, changed.tenant_id, changed.business_date::text as business_date
    from (
        select publication_id from {{ ledger }}.publication
        where feed = {{ feed }}
        order by publication_id desc
    ) as publication
    cross join lateral (
        select * from {{ ledger }}.partition_change
        where
            publication_id = publication.publication_id
            and change = 'written' and row_count > 0 and cause is distinct from 'found'
        limit 1
    ) as changed
    order by publication.publication_id desc
    limit 1
)
union
(
    select batch_id, tenant_id, business_date::text
    from {{ ledger }}.partition_change
    inner join {{ ledger }}.publication using (publication_id)
    where feed = {{ feed }} and rows_removed > 0
    order by publication_id desc
    limit 1
);
