select
    pg_attribute.attname as name,
    format_type(pg_attribute.atttypid, pg_attribute.atttypmod) as type,
    pg_type.oid < 16384 and pg_type.typsend <> 0 and coalesce(element.typsend <> 0, true) as has_binary_form,
    pg_attribute.attgenerated <> '' as generated
from pg_attribute
inner join pg_type on pg_attribute.atttypid = pg_type.oid
left join pg_type as element on pg_type.typelem = element.oid
where
    pg_attribute.attrelid = to_regclass({{ relation }})
    and pg_attribute.attnum > 0
    and not pg_attribute.attisdropped
order by pg_attribute.attnum;
