select
    pg_namespace.nspname as schema,
    pg_class.relname as name
from pg_class
inner join pg_namespace on pg_class.relnamespace = pg_namespace.oid
where pg_class.relkind in ('r', 'p', 'v', 'm', 'f') and pg_namespace.nspname !~ '^(pg_|information_schema$)';
