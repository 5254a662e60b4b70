-- Each table behind these relations whose row security applies to the role that reads it, and whether it can hide a
-- row. A view reads as its owner, unless it is a security_invoker.
with recursive reached (relation, reader) as (
    select to_regclass(name)::oid, to_regrole(quote_ident(current_user))::oid
    from unnest({{ relations }}::text[]) as name
    union
    select
        pg_depend.refobjid,
        case
            when exists (
                select from pg_options_to_table(pg_class.reloptions)
                where option_name = 'security_invoker' and option_value ~* '^(t|y|on|1)'
            ) then to_regrole(quote_ident(current_user))::oid
            else pg_class.relowner
        end
    from reached
    inner join pg_class on reached.relation = pg_class.oid
    inner join pg_rewrite on pg_class.oid = pg_rewrite.ev_class and pg_rewrite.ev_type = '1'
    inner join pg_depend on pg_depend.classid = 'pg_rewrite'::regclass and pg_rewrite.oid = pg_depend.objid
    where pg_depend.refclassid = 'pg_class'::regclass
)

select distinct
    pg_class.oid::regclass::text as label,
    quote_ident(pg_roles.rolname) as reader,
    (
        select (bool_or(polpermissive and shows_all) and bool_and(polpermissive or shows_all)) is not true
        from pg_policy
        cross join lateral (select pg_get_expr(polqual, polrelid) is not distinct from 'true' as shows_all) as qual
        where polrelid = pg_class.oid and polcmd in ('r', '*') and exists (
            select from unnest(polroles) as role
            where case when role = 0 then true else pg_has_role(reached.reader, role, 'usage') end
        )
    ) as hides
from reached
inner join pg_class on reached.relation = pg_class.oid
inner join pg_roles on reached.reader = pg_roles.oid
where
    pg_class.relrowsecurity
    and not (pg_roles.rolsuper or pg_roles.rolbypassrls)
    and (pg_class.relforcerowsecurity or not pg_has_role(reached.reader, pg_class.relowner, 'usage'));
