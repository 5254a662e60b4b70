-- Evaluates every expression on every row, to find the batches that hold a value which does not cast.
select
    (
        select count(hash_record_extended(row(tenant_id, business_date, loaded_at, totals), 0))
        from ({{ landed }}) as landed
    )
    + (select count(row(declared.*)::text) from ({{ declared }}) as declared)
    + (select count(line_hash) from ({{ completed }}) as completed) as rows_read;
