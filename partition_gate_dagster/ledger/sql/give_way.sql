-- A lock is given up well before a loader's deadlock check could fire, so the loader is never the one aborted.
select set_config('lock_timeout', greatest(least(setting::int / 8, 200), 1)::text, false)
from pg_settings
where name = 'deadlock_timeout';
