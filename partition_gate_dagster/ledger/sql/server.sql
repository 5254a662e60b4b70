select
    current_setting('server_version') as version,
    current_setting('server_version_num')::int / 10000 as major_version,
    (select reset_val from pg_settings where name = 'TimeZone') as timezone,
    current_user as database_role,
    clock_timestamp() as clock;
