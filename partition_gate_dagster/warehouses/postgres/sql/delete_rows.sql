delete from {{ published }}
where
    exists (select from gate_changes where has_old_rows)
    and (
        _gate_business_date = any(array(select distinct business_date from gate_changes where has_old_rows))
        or _gate_business_date is null
    )
    and (_gate_batch_id, {{ ledger }}.partition_key(_gate_tenant_id, _gate_business_date)) in (
        select batch_id, partition_key from gate_changes where has_old_rows
    );
