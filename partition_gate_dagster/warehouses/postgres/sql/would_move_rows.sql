-- The table takes the landing table's name, by which an expression may qualify a column.
select exists(
    select
    from {{ published }} as {{ alias | identifier }}
    where
        _gate_batch_id is not null
        and (
            {{ landing.batch.sql }}::text collate "default",
            {{ landing.tenant }}::text collate "default",
            {{ landing.business_date }}::date
        ) is distinct from (_gate_batch_id, _gate_tenant_id, _gate_business_date)
) as would_move;
