-- Those of the relations that the pin can lock. One that cannot be read is left for its test to fail on. One that is
-- built on a published table is left out too, or the gate would wait for itself to add a column.
with recursive reached (name, relation) as (
    select name, to_regclass(name)::oid
    from unnest({{ relations }}::text[]) as name
    cross join lateral parse_ident(name) as parts
    inner join pg_namespace on nspname = parts[cardinality(parts) - 1]
    -- `case` fixes the order: to_regclass fails on another database, and on a schema that may not be used.
    where case
        when has_schema_privilege(pg_namespace.oid, 'usage')
            and (cardinality(parts) < 3 or parts[1] = current_database())
            then has_table_privilege(to_regclass(name), 'select')
    end
    union
    select reached.name, pg_depend.refobjid
    from reached
    inner join pg_rewrite on reached.relation = pg_rewrite.ev_class
    inner join pg_depend on pg_depend.classid = 'pg_rewrite'::regclass and pg_rewrite.oid = pg_depend.objid
    where pg_depend.refclassid = 'pg_class'::regclass
)

select reached.name
from reached
inner join pg_class on reached.relation = pg_class.oid
group by reached.name
having bool_and(
    pg_class.relkind <> 'f'
    and pg_class.relispopulated
    and not exists (select from unnest({{ published }}::text[]) as name where to_regclass(name) = pg_class.oid)
)
order by reached.name;
