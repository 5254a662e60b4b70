-- The settings under which rows are judged and under which they are published. The two must agree.
set local timezone = {{ timezone }};
set local datestyle = 'ISO, YMD';
set local intervalstyle = 'postgres';
set local extra_float_digits = 1;
set local jit = off;

-- Scratch tables have no statistics, and a nested loop over two of them is quadratic in the tenants.
set local enable_nestloop = off;

select
    set_config('work_mem', greatest(setting::bigint, 65536)::text, true),
    -- Parallel workers send text in the server's encoding, which would change a row's fingerprint.
    case
        when current_setting('server_encoding') <> current_setting('client_encoding')
            then set_config('max_parallel_workers_per_gather', '0', true)
    end as workers
from pg_settings
where name = 'work_mem';
