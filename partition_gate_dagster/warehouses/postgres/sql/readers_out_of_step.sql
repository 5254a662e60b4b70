-- The roles that read the published table and not yet its view, and those that were given the view and lost the table.
with readers as (
    select
        pg_class.oid,
        coalesce(pg_roles.rolname, 'public') as role
    from pg_class
    cross join lateral aclexplode(coalesce(pg_class.relacl, acldefault('r', pg_class.relowner))) as granted
    left join pg_roles on granted.grantee = pg_roles.oid
    where
        pg_class.oid in (to_regclass({{ published }}), to_regclass({{ view }}))
        and granted.privilege_type = 'SELECT'
        and granted.grantee <> (select relowner from pg_class where oid = to_regclass({{ view }}))
)

select
    role,
    bool_or(oid = to_regclass({{ published }})) as reads_table
from readers
group by role
having
    count(distinct oid) = 1
    and (
        bool_or(oid = to_regclass({{ published }}))
        or role in (select role from {{ ledger }}.view_grant where view_name = {{ view }})
    );
