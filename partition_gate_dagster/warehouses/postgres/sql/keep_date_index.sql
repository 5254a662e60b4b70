-- A new table gets a BRIN index on its date, which costs an insert almost nothing. An index that exists is left alone.
declare
    brin regclass;
begin
    if {{ first_load }} and not exists (
        select from pg_index
        inner join pg_attribute on indrelid = attrelid and indkey[0] = attnum
        where indrelid = {{ table.text }}::regclass and attname = '_gate_business_date' and indisvalid and indpred is null
    ) then
        create index on {{ table }} using brin (_gate_business_date date_minmax_multi_ops) with (pages_per_range = 32);
    end if;

    -- Until new pages are summarized, every lookup reads them.
    for brin in
        select indexrelid
        from pg_index
        inner join pg_class on indexrelid = pg_class.oid
        inner join pg_attribute on indrelid = attrelid and indkey[0] = attnum
        where
            indrelid in (select {{ table.text }}::regclass union select relid from pg_partition_tree({{ table.text }}))
            and relkind = 'i'
            and relam = (select oid from pg_am where amname = 'brin')
            and attname = '_gate_business_date'
    loop
        begin
            lock table {{ table }} in share update exclusive mode nowait;
            perform brin_summarize_new_values(brin);
        exception when lock_not_available or insufficient_privilege then
            -- A vacuum or the next publication does it.
            return;
        end;
    end loop;
end
