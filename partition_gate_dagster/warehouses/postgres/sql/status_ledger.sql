-- The schema of the ledger that a `_status` view reads.
select distinct nspname
from pg_rewrite
inner join pg_depend on pg_depend.classid = 'pg_rewrite'::regclass and pg_rewrite.oid = pg_depend.objid
inner join pg_class on pg_depend.refclassid = 'pg_class'::regclass and pg_depend.refobjid = pg_class.oid
inner join pg_namespace on pg_class.relnamespace = pg_namespace.oid
where pg_rewrite.ev_class = to_regclass({{ view }}) and pg_class.relname = 'partition_status';
