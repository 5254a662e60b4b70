-- The batches whose landing rows are not those of the census that stands. The run decides whether that is a purge.
with landed as materialized (
    select
        *,
        {{ ledger }}.partition_key(tenant_id, business_date) as partition_key
    from ({{ landed }}) as partitions
),

judged as materialized (
    select batch_id, partition_key, observed_row_count, observed_fingerprint, outcome
    from {{ ledger }}.partition_status
    where feed = {{ feed }} and batch_id = any({{ batch_ids }}::text[])
)

select distinct batch_id
from landed
full join judged using (batch_id, partition_key)
where
    judged.outcome is distinct from 'superseded'
    and (
        landed.has_uncovered_value is true
        or (coalesce(landed.row_count, 0), coalesce(landed.fingerprint, 0))
        <> (coalesce(judged.observed_row_count, 0), coalesce(judged.observed_fingerprint, 0))
    );
