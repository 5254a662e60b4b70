with standing as (
    select * from {{ ledger }}.published_partition
    where feed = {{ feed }} and batch_id = any({{ batch_ids }}::text[])
    union
    select * from {{ ledger }}.published_partition
    where {{ settings.overlap != 'append' }} and feed = {{ feed }} and partition_key = any(array(
        select distinct partition_key from {{ ledger }}.census
        where gate_run_id = {{ gate_run_id }} and batch_id = any({{ batch_ids }}::text[])
    ))
)

select
    standing.*,
    standing.business_date::text as business_date,
    -- What went out with no manifest was never part of a revision, so none can drop it.
    standing.manifest_revision is not null and exists (
        select from {{ ledger }}.revision_authorization as authorized
        where
            authorized.feed = standing.feed
            and authorized.batch_id = standing.batch_id
            and authorized.authorized_at > publication.published_at
    ) as revised
from standing
inner join {{ ledger }}.publication on standing.confirmed_by = publication.publication_id;
