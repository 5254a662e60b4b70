-- The run's batches to judge again: those that were refused and have had a partition superseded since, and those that
-- were skipped for a partition that no longer is.
with superseded as materialized (
    select batch_id, partition_key from {{ ledger }}.superseded_partition
    where gate_run_id = {{ gate_run_id }}
),

skipped as materialized (
    select batch_id, partition_key from {{ ledger }}.excuse
    where gate_run_id = {{ gate_run_id }} and why = 'superseded'
)

select batch_id from (
    select * from superseded
    except
    select * from skipped
) as no_longer_owed
where batch_id in (select batch_id from {{ ledger }}.finding_status where gate_run_id = {{ gate_run_id }} and is_open)
union
select batch_id from (
    select * from skipped
    except
    select * from superseded
) as owed_again;
