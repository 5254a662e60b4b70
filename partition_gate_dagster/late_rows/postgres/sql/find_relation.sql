-- The first spelling that names something with rows.
select pg_namespace.nspname as schema, pg_class.relname as name
from unnest({{ spellings }}::text[]) with ordinality as wanted (spelling, place)
inner join pg_class on to_regclass(wanted.spelling) = pg_class.oid
inner join pg_namespace on pg_class.relnamespace = pg_namespace.oid
where pg_class.relkind in ('r', 'p', 'v', 'm', 'f')
order by wanted.place
limit 1;
