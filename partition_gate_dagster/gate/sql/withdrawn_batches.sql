-- The batches that have withdrawn rows, grouped by the columns that were hashed.
-- `ids` are publications, for the partitions' fingerprints; or, `by_row`, sets of `withdrawn_rows`.
with withdrawn as (
    select * from {{ ledger }}.standing_withdrawal
    where feed = {{ feed }} and batch_id = any({{ batch_ids }}::text[])
)

select
    false as by_row,
    publication.columns,
    array_agg(distinct publication.publication_id) as ids,
    array_agg(distinct withdrawn.batch_id) as batch_ids
from withdrawn
inner join {{ ledger }}.publication on withdrawn.confirmed_by = publication.publication_id
group by publication.columns
union all
select true, columns, array_agg(distinct withdrawn_rows_id), array_agg(distinct batch_id)
from withdrawn
inner join {{ ledger }}.withdrawn_rows using (feed, batch_id, partition_key, fingerprint)
group by columns;
