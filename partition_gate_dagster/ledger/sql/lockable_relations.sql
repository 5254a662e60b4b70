-- Materialized views and foreign tables cannot be named in LOCK TABLE.
select wanted.name
from unnest({{ relations }}::text[]) with ordinality as wanted (name, place)
inner join pg_class on to_regclass(wanted.name) = pg_class.oid
where pg_class.relkind in ('r', 'p', 'v')
order by wanted.place;
