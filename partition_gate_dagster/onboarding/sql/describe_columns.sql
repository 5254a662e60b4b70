select
    pg_attribute.attname as name,
    quote_ident(pg_attribute.attname) as quoted,
    format_type(coalesce(nullif(pg_type.typbasetype, 0), pg_type.oid), null) as type
from pg_attribute
inner join pg_type on pg_attribute.atttypid = pg_type.oid
where
    pg_attribute.attrelid = to_regclass({{ relation }})
    and pg_attribute.attnum > 0
    and pg_type.typcategory <> 'A'
order by pg_attribute.attnum;
