-- What a new child takes from the table, and the roles to which default privileges would open it.
select
    relowner::regrole::text as owner,
    relrowsecurity as row_security,
    array(
        select distinct coalesce(nullif(grantee, 0)::regrole::text, 'public')
        from pg_default_acl
        cross join lateral aclexplode(defaclacl)
        where defaclobjtype = 'r' and defaclnamespace in (0, relnamespace) and grantee <> relowner
    ) as default_grantees
from pg_class
where oid = {{ table }}::regclass;
