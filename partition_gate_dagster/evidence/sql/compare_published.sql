-- Each partition that a publication let out and that still stands as judged, against the rows in the table now.
with standing as (
    select census.*
    from {{ ledger }}.census
    inner join {{ ledger }}.batch_publication
        on census.gate_run_id = batch_publication.gate_run_id and census.batch_id = batch_publication.batch_id
    inner join {{ ledger }}.published_partition as published
        on
            batch_publication.feed = published.feed
            and census.batch_id = published.batch_id
            and census.partition_key = published.partition_key
    where
        census.gate_run_id = {{ gate_run_id }}
        and published.publication_id <= {{ publication_id }}
        and published.confirmed_by >= {{ publication_id }}
        and published.state <> 'withdrawn'
        and (census.batch_id, census.partition_key) not in (
            select batch_id, partition_key from {{ ledger }}.excuse
            where gate_run_id = {{ gate_run_id }}
        )
        and (batch_publication.whole or census.fingerprint = published.fingerprint)
),

held as (
    select
        *,
        {{ ledger }}.partition_key(tenant_id, business_date) as partition_key
    from ({{ holdings }}) as holdings
    where batch_id = any(array(select distinct batch_id from standing))
)

select
    batch_id,
    coalesce(standing.tenant_id, held.tenant_id) as tenant_id,
    coalesce(standing.business_date, held.business_date) as business_date,
    (coalesce(held.row_count, 0), coalesce(held.fingerprint, 0))
    is not distinct from (standing.observed_row_count, standing.fingerprint) as intact
from standing
full join held using (batch_id, partition_key)
-- Rows that no publication accounts for are reported too.
where standing.fingerprint is not null or (batch_id, partition_key) not in (
    select published.batch_id, published.partition_key from {{ ledger }}.published_partition as published
    where published.feed = {{ feed }} and published.batch_id = any(array(select distinct batch_id from standing))
);
