insert into {{ ledger }}.dagster_day
select {{ feed }}, {{ shown_in }}, noted.*
from jsonb_to_recordset({{ days | json }})
    as noted (business_date date, version text, partitions jsonb, judged_count int, failing_count int)
on conflict (feed, shown_in, business_date) do update
set
    version = excluded.version,
    partitions = excluded.partitions,
    judged_count = excluded.judged_count,
    failing_count = excluded.failing_count;

-- The dates that have left a rolling calendar.
delete from {{ ledger }}.dagster_day
where feed = {{ feed }} and shown_in = {{ shown_in }} and business_date < {{ first }};
