{# A tenant's rows that someone put into the published table by hand, without the gate's columns. #}
_gate_batch_id is null and coalesce(_gate_tenant_id, cast({{ tenant_of_row }} as varchar)) = {{ tenant }}
