-- The batches that a sweep looks at, grouped by the columns that their fingerprints cover.
-- `columns` is NULL for those that have been refused since, which are judged whatever their rows.
with went_out as (
    select
        batch_publication.batch_id,
        max(batch_publication.publication_id) as publication_id,
        greatest(max(batch_census.last_business_date), min(publication.published_at)::date) as newest_date
    from {{ ledger }}.batch_publication
    inner join {{ ledger }}.publication on batch_publication.publication_id = publication.publication_id
    inner join {{ ledger }}.batch_census
        on
            batch_publication.gate_run_id = batch_census.gate_run_id
            and batch_publication.batch_id = batch_census.batch_id
    where batch_publication.feed = {{ feed }}
    group by batch_publication.batch_id
),

mended as (
    select distinct
        changed.batch_id,
        true as was_mended
    from {{ ledger }}.partition_change as changed
    inner join {{ ledger }}.publication on changed.publication_id = publication.publication_id
    where publication.feed = {{ feed }} and publication.gate_run_id is null and changed.cause in ('lost', 'found')
),

standing as (
    select batch_id, published_whole from {{ ledger }}.batch_status
    where feed = {{ feed }}
)

select
    case when standing.published_whole then publication.columns end as columns,
    array_agg(batch_id) as batch_ids
from went_out
full join mended using (batch_id)
left join standing using (batch_id)
left join {{ ledger }}.publication on went_out.publication_id = publication.publication_id
{% if days is not none %}
where went_out.newest_date >= current_date - {{ days }} or (mended.was_mended and standing.published_whole is not true)
{% endif %}
group by 1;
