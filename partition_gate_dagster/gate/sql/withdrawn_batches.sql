-- The batches that have withdrawn rows, by the publication whose columns their fingerprints cover.
select
    publication.publication_id,
    publication.columns,
    array_agg(distinct withdrawn.batch_id) as batch_ids
from {{ ledger }}.standing_withdrawal as withdrawn
inner join {{ ledger }}.publication on withdrawn.confirmed_by = publication.publication_id
where withdrawn.feed = {{ feed }} and withdrawn.batch_id = any({{ batch_ids }}::text[])
group by publication.publication_id;
