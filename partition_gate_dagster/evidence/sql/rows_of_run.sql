select * from {{ ledger }}.{{ table | identifier }}
where gate_run_id = {{ gate_run_id }}
order by batch_id, business_date nulls first, tenant_id nulls first
