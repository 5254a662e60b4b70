-- Each time that something began to keep a feed from being judged at all.
-- A feed whose settings were never valid has no row in `feed`, so nothing here refers to that table.
create table {{ ledger }}.fault_start (
    fault_id bigint generated always as identity primary key,
    feed text not null,
    -- The name of the dbt project, since several may share a ledger.
    project text not null,
    since timestamptz not null default clock_timestamp()
);

-- A fault's first error, and each later one that differs. `owners` is NULL if the project's could not be read.
create table {{ ledger }}.fault_error (
    fault_error_id bigint generated always as identity primary key,
    fault_id bigint not null references {{ ledger }}.fault_start,
    error text not null,
    owners jsonb,
    seen_at timestamptz not null default clock_timestamp()
);
create index on {{ ledger }}.fault_error (fault_id, fault_error_id);

create table {{ ledger }}.fault_end (
    fault_id bigint primary key references {{ ledger }}.fault_start,
    ended_by text not null check (ended_by in ('judgement', 'removal')),
    ended_at timestamptz not null default clock_timestamp()
);

-- Each fault, with its newest error. A feed has at most one that has not ended.
create view {{ ledger }}.fault as
select
    fault_start.*,
    newest.error,
    newest.owners,
    fault_end.ended_at,
    fault_end.ended_by
from {{ ledger }}.fault_start
left join {{ ledger }}.fault_end on fault_start.fault_id = fault_end.fault_id
left join lateral (
    select error, owners from {{ ledger }}.fault_error
    where fault_id = fault_start.fault_id
    order by fault_error_id desc
    limit 1
) as newest on true;

-- What each destination has been told of each fault.
create table {{ ledger }}.fault_alert (
    fault_id bigint not null references {{ ledger }}.fault_start,
    destination text not null,
    told text not null check (told in ('open', 'ended')),
    sent_at timestamptz not null default clock_timestamp()
);
create index on {{ ledger }}.fault_alert (fault_id);

{% for name in ['fault_start', 'fault_error', 'fault_end', 'fault_alert'] %}
create trigger append_only before update or delete or truncate on {{ ledger }}.{{ name | identifier }}
for each statement execute function {{ ledger }}.refuse_rewrite();
{% endfor %}

alter table {{ ledger }}.alert_failure drop constraint alert_failure_feed_fkey;

-- Whether the last run of the feed's project found it no longer declared. Nobody is then asked to act on it.
alter table {{ ledger }}.feed add is_removed boolean not null default false;
