-- The batches that a sweep looks at, grouped by the columns that their fingerprints cover.
with published as (
    select
        batch_publication.batch_id,
        max(batch_publication.publication_id) as publication_id
    from {{ ledger }}.batch_publication
    inner join {{ ledger }}.publication on batch_publication.publication_id = publication.publication_id
    inner join {{ ledger }}.batch_census
        on
            batch_publication.gate_run_id = batch_census.gate_run_id
            and batch_publication.batch_id = batch_census.batch_id
    where batch_publication.feed = {{ feed }}
    group by batch_publication.batch_id
    {% if days is not none %}
    having
        greatest(max(batch_census.last_business_date), min(publication.published_at)::date) >= current_date - {{ days }}
    {% endif %}
)

select
    publication.columns,
    array_agg(published.batch_id) as batch_ids
from published
inner join {{ ledger }}.publication on published.publication_id = publication.publication_id
group by publication.columns;
