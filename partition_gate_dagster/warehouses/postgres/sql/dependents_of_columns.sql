{# Begins a query. `views` read the columns, however indirectly. `bound` is all that depends on either. #}
with recursive on_columns as (
    select pg_depend.*
    from pg_attribute
    inner join pg_depend
        on pg_depend.refclassid = 'pg_class'::regclass and attrelid = pg_depend.refobjid and attnum = pg_depend.refobjsubid
    where
        attname = any({{ columns }}::name[])
        and attrelid in (select {{ table }}::regclass union select relid from pg_partition_tree({{ table }}::regclass))
),

reached (view_oid, depth) as (
    select pg_rewrite.ev_class, 1
    from on_columns
    inner join pg_rewrite on on_columns.classid = 'pg_rewrite'::regclass and on_columns.objid = pg_rewrite.oid
    where pg_rewrite.ev_type = '1'
    union
    select pg_rewrite.ev_class, reached.depth + 1
    from reached
    inner join pg_depend on pg_depend.refclassid = 'pg_class'::regclass and reached.view_oid = pg_depend.refobjid
    inner join pg_rewrite on pg_depend.classid = 'pg_rewrite'::regclass and pg_depend.objid = pg_rewrite.oid
    where pg_rewrite.ev_type = '1' and pg_rewrite.ev_class <> reached.view_oid and reached.depth < 1000
),

views as (
    select view_oid, max(depth) as depth from reached
    group by view_oid
),

bound as (
    select classid, objid, deptype, false as on_view from on_columns
    union
    select classid, objid, deptype, true as on_view from pg_depend
    where refclassid = 'pg_class'::regclass and refobjid in (select view_oid from views)
)
