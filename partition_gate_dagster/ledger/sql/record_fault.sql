-- Run this in a transaction. The lock keeps two processes from each starting a fault for one feed.
select pg_advisory_xact_lock(hashtextextended({{ ledger.text }} || ':faults', 0));

insert into {{ ledger }}.fault_start (feed, project)
select {{ feed }}, {{ project }}
where not exists (select from {{ ledger }}.fault where feed = {{ feed }} and ended_at is null);

insert into {{ ledger }}.fault_error (fault_id, error, owners)
select fault_id, {{ error }}, coalesce({{ owners }}, owners)
from {{ ledger }}.fault
where
    feed = {{ feed }} and ended_at is null
    and (error, owners) is distinct from ({{ error }}, coalesce({{ owners }}, owners));
