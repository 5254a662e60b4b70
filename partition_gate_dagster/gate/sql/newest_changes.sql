-- Partitions in which any older copy of the table must differ from the ledger.
-- A copy from before the newest write that still stands lacks that write. A later copy has rows that were removed
-- or lost since; and if it has any that one publication removed, it has those of them that were written first.
with newest_write as (
    select changed.*
    from (
        select publication_id from {{ ledger }}.publication
        where feed = {{ feed }}
        order by publication_id desc
    ) as publication
    cross join lateral (
        select * from {{ ledger }}.partition_change as written
        where
            written.publication_id = publication.publication_id
            and written.change = 'written' and written.row_count > 0
            and exists (
                select from {{ ledger }}.published_partition as held
                where
                    held.feed = {{ feed }}
                    and held.batch_id = written.batch_id
                    and held.partition_key = {{ ledger }}.partition_key(written.tenant_id, written.business_date)
                    and held.publication_id = written.publication_id
                    and held.row_count > 0
                offset 0
            )
        limit 1
    ) as changed
    order by publication.publication_id desc
    limit 1
),

removals as (
    select distinct on (removed.publication_id) removed.*
    from (
        select * from {{ ledger }}.partition_change
        where rows_removed > 0
        union all
        select * from {{ ledger }}.partition_change
        where cause = 'lost' and publication_id = any(array(
            select publication_id from {{ ledger }}.publication
            where feed = {{ feed }} and gate_run_id is null
        ))
    ) as removed
    inner join {{ ledger }}.publication on removed.publication_id = publication.publication_id
    where
        publication.feed = {{ feed }}
        and removed.publication_id > coalesce((select publication_id from newest_write), 0)
    order by removed.publication_id, (
        select max(written.publication_id)
        from {{ ledger }}.partition_change as written
        inner join {{ ledger }}.publication as earlier on written.publication_id = earlier.publication_id
        where
            earlier.feed = {{ feed }}
            and written.batch_id = removed.batch_id
            and written.business_date = removed.business_date
            and left(written.tenant_id, 100) = left(removed.tenant_id, 100)
            and written.publication_id < removed.publication_id
    )
)

select batch_id, tenant_id, business_date::text as business_date from newest_write
union
select batch_id, tenant_id, business_date::text from removals;
