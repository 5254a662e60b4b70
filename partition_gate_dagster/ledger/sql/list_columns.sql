select
    pg_attribute.attname as name,
    format_type(pg_attribute.atttypid, pg_attribute.atttypmod) as type,
    pg_type.oid < 16384 and pg_type.typsend <> 0 and coalesce(element.typsend <> 0, true) as has_binary_form,
    pg_attribute.attgenerated <> '' as generated,
    case when pg_type.typtype = 'd' then (
        with recursive beneath (type, modifier) as (
            select pg_type.typbasetype, pg_type.typtypmod
            union all
            select nested.typbasetype, nested.typtypmod
            from beneath
            inner join pg_type as nested on beneath.type = nested.oid and nested.typtype = 'd'
        )

        select format_type(beneath.type, beneath.modifier)
        from beneath
        inner join pg_type as base on beneath.type = base.oid and base.typtype <> 'd'
    ) end as domain_over
from pg_attribute
inner join pg_type on pg_attribute.atttypid = pg_type.oid
left join pg_type as element on pg_type.typelem = element.oid
where
    pg_attribute.attrelid = to_regclass({{ relation }})
    and pg_attribute.attnum > 0
    and not pg_attribute.attisdropped
order by pg_attribute.attnum;
