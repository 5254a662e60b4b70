select exists(select from pg_namespace where nspname = {{ schema }}) as found;
