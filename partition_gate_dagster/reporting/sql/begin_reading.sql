set transaction isolation level repeatable read, read only;

select set_config('work_mem', greatest(setting::bigint, 65536)::text, true) from pg_settings
where name = 'work_mem';
