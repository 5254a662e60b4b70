-- The views that read the columns, innermost first, with the statements that drop each and make it again as it is.
{% include 'warehouses/postgres/dependents_of_columns.sql' %}

select
    named.kind || ' ' || named.name as label,
    named.owner,
    pg_has_role(relowner, 'usage') and has_schema_privilege(relnamespace, 'create') as is_ours,
    pg_class.oid is not distinct from to_regclass({{ current }}) as is_current_view,
    format('drop %s %s', named.kind, named.name) as drop,
    array[
        concat(
            format('create %s %s', named.kind, named.name),
            ' with (' || array_to_string(reloptions, ', ') || ')',
            ' as ' || rtrim(pg_get_viewdef(pg_class.oid), ';'),
            case when relkind = 'm' then ' with no data' end
        ),
        format('alter %s %s owner to %s', named.kind, named.name, named.owner)
    ]
    -- Default privileges may grant what the old view did not.
    || array(
        select distinct format('revoke all on %s from %s', named.name, coalesce(nullif(grantee, 0)::regrole::text, 'public'))
        from pg_default_acl
        cross join lateral aclexplode(defaclacl)
        where defaclobjtype = 'r' and defaclnamespace in (0, relnamespace) and grantee <> relowner
    )
    || array(
        select concat(
            'grant ' || lower(privilege_type),
            ' (' || quote_ident(granted.column_name) || ')',
            format(' on %s to %s', named.name, coalesce(nullif(grantee, 0)::regrole::text, 'public')),
            case when is_grantable then ' with grant option' end
        )
        from (
            select null::name as column_name, relacl as acl
            union all
            select attname, attacl from pg_attribute where attrelid = pg_class.oid
        ) as granted
        cross join lateral aclexplode(granted.acl)
        where grantee <> relowner
    )
    || array(
        select case
            when objsubid = 0 then format('comment on %s %s is %L', named.kind, named.name, description)
            else format('comment on column %s.%I is %L', named.name, attname, description)
        end
        from pg_description
        left join pg_attribute on objoid = attrelid and objsubid = attnum
        where classoid = 'pg_class'::regclass and objoid = pg_class.oid
    )
    || array(select pg_get_indexdef(indexrelid) from pg_index where indrelid = pg_class.oid)
    || array(select 'refresh materialized view ' || named.name where relkind = 'm' and relispopulated) as create
from views
inner join pg_class on views.view_oid = pg_class.oid
cross join lateral (
    select
        case when relkind = 'm' then 'materialized view' else 'view' end as kind,
        pg_class.oid::regclass::text as name,
        relowner::regrole::text as owner
) as named
order by views.depth, named.name;
