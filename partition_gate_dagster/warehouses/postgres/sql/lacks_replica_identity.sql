-- Such a table refuses `delete` for as long as it is replicated.
select exists(
    select
    from pg_class
    where
        oid = to_regclass({{ published }})
        and relreplident = 'd'
        and not exists (select from pg_index where indrelid = pg_class.oid and indisprimary)
        and exists (
            select from pg_publication_tables
            where tablename = relname and schemaname = {{ schema }}
        )
) as lacks;
