-- Published batches whose landing rows are no longer the published ones, or whose last judgement was a refusal.
with landed as materialized (
    select
        batch_id,
        {{ ledger }}.partition_key(tenant_id, business_date) as partition_key,
        count(*) as row_count,
        sum(row_hash) as fingerprint,
        bool_or(has_uncovered_value) as has_uncovered_value
    from ({{ landed }}) as landed_rows
    group by batch_id, tenant_id, business_date
),

published as (
    select * from {{ ledger }}.published_partition
    where feed = {{ feed }} and batch_id = any({{ batch_ids }}::text[])
),

compared as (
    select
        batch_id,
        partition_key,
        published.row_count is null as unpublished,
        coalesce(landed.row_count, 0) as landed_rows,
        coalesce(published.row_count, 0) as published_rows,
        coalesce(landed.has_uncovered_value, false)
        or coalesce(landed.fingerprint, 0) <> coalesce(published.fingerprint, 0)
        or coalesce(landed.row_count, 0) <> coalesce(published.row_count, 0) as differs
    from landed
    full join published using (batch_id, partition_key)
),

-- Partitions that a batch was judged with, and for which another batch's rows stand.
restated as (
    select census.batch_id, census.partition_key
    from {{ ledger }}.batch_status
    inner join {{ ledger }}.census
        on batch_status.census_run_id = census.gate_run_id and batch_status.batch_id = census.batch_id
    inner join {{ ledger }}.published_partition as standing
        on standing.feed = {{ feed }} and census.partition_key = standing.partition_key
    where
        {{ replaces }}
        and batch_status.feed = {{ feed }}
        and batch_status.batch_id = any(array(select distinct batch_id from compared where unpublished))
        and standing.batch_id <> census.batch_id
)

select compared.batch_id
from compared
left join restated
    on
        compared.unpublished
        and compared.batch_id = restated.batch_id
        and compared.partition_key = restated.partition_key
left join {{ ledger }}.batch_status on batch_status.feed = {{ feed }} and compared.batch_id = batch_status.batch_id
group by compared.batch_id, batch_status.final_decision
having
    -- A batch purged whole from the landing table is left alone.
    (sum(compared.landed_rows) > 0 or sum(compared.published_rows) = 0)
    and (
        bool_or(compared.differs and restated.partition_key is null)
        or batch_status.final_decision not in ('PUBLISH', 'ADOPT')
    );
