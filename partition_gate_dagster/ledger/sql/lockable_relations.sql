-- Those that exist. Materialized views and foreign tables cannot be named in LOCK TABLE.
select
    wanted.name,
    pg_class.relkind in ('r', 'p', 'v') as lockable
from unnest({{ relations }}::text[]) with ordinality as wanted (name, place)
inner join pg_class on to_regclass(wanted.name) = pg_class.oid
order by wanted.place;
