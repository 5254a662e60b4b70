-- The run's batches that were held for a partition which it has since restated, or excused one which it has freed.
with superseded as materialized (
    select batch_id, partition_key from {{ ledger }}.superseded_partition
    where gate_run_id = {{ gate_run_id }}
)

select batch_id from (
    select batch_id, {{ ledger }}.partition_key(tenant_id, business_date) from {{ ledger }}.finding_status
    where gate_run_id = {{ gate_run_id }} and is_open
    intersect
    select * from superseded
) as no_longer_owed
union
select batch_id from (
    select batch_id, partition_key from {{ ledger }}.excuse
    where gate_run_id = {{ gate_run_id }} and why = 'superseded'
    except
    select * from superseded
) as owed_again;
