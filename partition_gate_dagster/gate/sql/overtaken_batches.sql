-- The run's batches to judge again: held for a partition that is now superseded, or skipped for one that no longer is.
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
