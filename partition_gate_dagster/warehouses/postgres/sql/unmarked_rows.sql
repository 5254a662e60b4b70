-- A tenant's rows that someone put into the published table by hand, without filling in the gate's columns.
-- The table takes the landing table's name, by which an expression may qualify a column.
from {{ published }} as {{ alias | identifier }}
where
    (_gate_batch_id is null or _gate_tenant_id is null)
    and coalesce(_gate_tenant_id, {{ tenant_of_row }}::text collate "default") = {{ tenant }}
