-- The table and those of its children that need a replica identity. Without one, a replicated table refuses `delete`.
with family as (
    select pg_class.oid, relname, nspname, relreplident
    from pg_class
    inner join pg_namespace on pg_class.relnamespace = pg_namespace.oid
    where pg_class.oid in (select {{ table }}::regclass union select relid from pg_partition_tree({{ table }}))
)

select oid::regclass::text
from family
where
    relreplident = 'd'
    and not exists (select from pg_index where indrelid = family.oid and indisprimary)
    and exists (
        select from family as member
        where
            member.relreplident = 'f'
            or (member.nspname, member.relname) in (select schemaname, tablename from pg_publication_tables)
    );
