-- The row security policies that read the columns or their views, as in dependent_views.sql.
{% include 'warehouses/postgres/dependents_of_columns.sql' %}

select
    'policy ' || named.name as label,
    pg_class.relowner::regrole::text as owner,
    pg_has_role(pg_class.relowner, 'usage') as is_ours,
    false as is_current_view,
    'drop policy ' || named.name as drop,
    array[concat(
        format('create policy %s as %s for %s to ', named.name, lower(policy.permissive), lower(policy.cmd)),
        (select string_agg(quote_ident(role), ', ') from unnest(policy.roles) as role),
        ' using (' || policy.qual || ')',
        ' with check (' || policy.with_check || ')'
    )]
    || array(
        select format('comment on policy %s is %L', named.name, description) from pg_description
        where classoid = 'pg_policy'::regclass and objoid = pg_policy.oid
    ) as create
from pg_policy
inner join pg_class on pg_policy.polrelid = pg_class.oid
inner join pg_namespace on pg_class.relnamespace = pg_namespace.oid
inner join pg_policies as policy
    on (nspname, relname, polname) = (policy.schemaname, policy.tablename, policy.policyname)
cross join lateral (select format('%I on %s', polname, polrelid::regclass) as name) as named
where pg_policy.oid in (select objid from bound where classid = 'pg_policy'::regclass)
order by named.name;
