-- The columns of the primary key, or else of the narrowest unique index that covers every row and allows no NULL.
-- A value that the table generates differs for a row that is loaded twice, so it identifies nothing.
select array_agg(pg_attribute.attname::text order by indexed.place) as columns
from pg_index
cross join unnest(pg_index.indkey::int2[]) with ordinality as indexed (attnum, place)
inner join pg_attribute on pg_index.indrelid = pg_attribute.attrelid and indexed.attnum = pg_attribute.attnum
where
    pg_index.indrelid = to_regclass({{ relation }})
    and pg_index.indisunique
    and pg_index.indpred is null
    and pg_index.indexprs is null
    and indexed.place <= pg_index.indnkeyatts
group by pg_index.indexrelid, pg_index.indisprimary
having bool_and(pg_attribute.attnotnull and not pg_attribute.atthasdef and pg_attribute.attidentity = '')
order by pg_index.indisprimary desc, count(*) asc
limit 1;
