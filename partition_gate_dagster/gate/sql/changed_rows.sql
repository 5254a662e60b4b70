-- The batches whose landing rows are not those of the census that stands. What they no longer owe is not compared.
with landed as materialized (
    select
        *,
        {{ ledger }}.partition_key(tenant_id, business_date) as partition_key
    from ({{ landed }}) as partitions
),

judged as materialized (
    select
        batch_id,
        partition_key,
        observed_row_count,
        observed_fingerprint,
        outcome = 'superseded' or (publication_id is not null and {% include 'gate/is_past_retention.sql' %}) as excused
    from {{ ledger }}.partition_status
    where feed = {{ feed }} and batch_id = any({{ batch_ids }}::text[])
)

select batch_id
from landed
full join judged using (batch_id, partition_key)
group by batch_id
having
    bool_or(judged.excused is not true and (
        landed.has_uncovered_value is true
        or (coalesce(landed.row_count, 0), coalesce(landed.fingerprint, 0))
        <> (coalesce(judged.observed_row_count, 0), coalesce(judged.observed_fingerprint, 0))
    ))
    -- A batch that stands whole, and has been purged whole, is left alone.
    and (count(landed.row_count) > 0 or batch_id not in (
        select batch_id from {{ ledger }}.batch_status
        where feed = {{ feed }} and published_whole
    ));
