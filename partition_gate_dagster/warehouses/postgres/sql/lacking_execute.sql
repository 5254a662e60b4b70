-- The view's readers that have no grant of their own on its function. What `public` may do can be revoked at any time.
select coalesce(pg_roles.rolname, 'public') as role
from (
    select (aclexplode(relacl)).grantee from pg_class
    where oid = to_regclass({{ view }})
    union
    select 'pg_read_all_data'::regrole::oid
    except
    select (aclexplode(coalesce(proacl, acldefault('f', proowner)))).grantee from pg_proc
    where oid = to_regprocedure({{ function }})
) as lacking
left join pg_roles on lacking.grantee = pg_roles.oid;
