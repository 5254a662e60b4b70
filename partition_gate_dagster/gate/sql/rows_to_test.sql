with landed as (
    select
        batch_id,
        tenant_id,
        business_date,
        (batch_id, partition_key) in (
            select batch_id, partition_key from {{ ledger }}.excuse
            where gate_run_id = {{ gate_run_id }}
        ) as excused
    from {{ ledger }}.census
    where gate_run_id = {{ gate_run_id }} and observed_row_count > 0
)

select
    (select coalesce(max(finding_id), 0) from {{ ledger }}.finding where gate_run_id = {{ gate_run_id }})
        as last_finding_id,
    array(
        select json_build_object('verdict', verdict, 'reason', reason, 'copies', count(*)) from {{ ledger }}.finding
        where gate_run_id = {{ gate_run_id }}
        group by verdict, reason
    ) as findings,
    array(select distinct batch_id from landed where not excused order by batch_id) as batches_with_rows,
    array(
        select array[batch_id, tenant_id, business_date::text] from landed
        where excused and batch_id in (select batch_id from landed where not excused)
    ) as excused;
