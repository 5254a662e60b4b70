select
    census.*,
    excuse.why as excused
from {{ ledger }}.census
left join (select * from {{ ledger }}.excuse where gate_run_id = {{ gate_run_id }}) as excuse
    using (batch_id, partition_key)
where census.gate_run_id = {{ gate_run_id }}
order by batch_id, business_date nulls first, tenant_id nulls first
