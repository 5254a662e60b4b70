select tablename from pg_tables
where schemaname = {{ schema }} and starts_with(tablename, {{ prefix }});
