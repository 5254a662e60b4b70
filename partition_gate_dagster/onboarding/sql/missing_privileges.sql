-- Each right that a gate run needs and the role lacks, with the statement that gives it. Only the catalog is read.
with relations as (
    select
        pg_class.oid,
        pg_class.relowner,
        pg_namespace.nspname,
        pg_class.relname,
        format('%I.%I', pg_namespace.nspname, pg_class.relname) as label
    from pg_class
    inner join pg_namespace on pg_class.relnamespace = pg_namespace.oid
),

inputs as (
    select * from relations
    where (nspname, relname) in (select * from unnest({{ read_schemas }}::text[], {{ read_tables }}::text[]))
),

schemas as (
    select distinct
        wanted.name,
        wanted.privilege,
        pg_namespace.oid
    from (
        select nspname::text, 'usage' from inputs
        union all
        select *
        from unnest({{ built_schemas }}::text[] || {{ ledger_schema }}::text) as built (name)
        cross join unnest(array['usage', 'create']) as privileges (privilege)
    ) as wanted (name, privilege)
    left join pg_namespace on wanted.name = pg_namespace.nspname
    -- A ledger that is already there may belong to another role, which migrates it.
    where not (
        wanted.name = {{ ledger_schema }} and wanted.privilege = 'create'
        and exists (select from relations where nspname = wanted.name)
    )
),

lacking (detail, fix) as (
    select 'create temporary tables', format('grant temporary on database %I to', current_database())
    where not has_database_privilege(current_database(), 'temporary')
    union all
    select format('create schema %I', name), format('create schema %I authorization', name)
    from schemas
    where oid is null and privilege = 'usage' and not has_database_privilege(current_database(), 'create')
    union all
    select
        format('%s schema %I', case privilege when 'usage' then 'use' else 'create in' end, name),
        format('grant %s on schema %I to', privilege, name)
    from schemas
    where not has_schema_privilege(oid, privilege)
    union all
    select 'read ' || label, format('grant select on %s to', label)
    from inputs
    where not has_table_privilege(oid, 'select')
    union all
    select 'alter ' || label, format('alter table %s owner to', label)
    from relations
    where
        nspname = {{ published.schema }} and relname = {{ published.identifier }}
        and not pg_has_role(relowner, 'usage')
    union all
    select
        'write the ledger',
        format('grant select, insert, update, delete on all tables in schema %I to', nspname)
    from relations
    where
        nspname = {{ ledger_schema }} and relname = 'gate_run'
        and not (has_table_privilege(oid, 'select') and has_table_privilege(oid, 'insert'))
)

select
    format('Role %I cannot %s.', current_user, detail) as detail,
    format('%s %I', fix, current_user) as fix
from lacking;
