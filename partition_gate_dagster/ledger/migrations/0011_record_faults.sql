-- The present and the past: each time that something kept a feed from being judged at all.
-- A feed whose settings were never valid has no row in `feed`, so nothing here refers to that table.
create table {{ ledger }}.fault (
    fault_id bigint generated always as identity primary key,
    feed text not null,
    -- The name of the dbt project, since several may share a ledger.
    project text not null,
    -- The newest error, and the owners that the project then named, if they could be read.
    error text not null,
    owners jsonb,
    since timestamptz not null default clock_timestamp(),
    last_seen_at timestamptz not null default clock_timestamp(),
    ended_at timestamptz,
    ended_by text check (ended_by in ('judgement', 'removal')),
    check ((ended_at is null) = (ended_by is null))
);
create unique index one_open_fault_a_feed on {{ ledger }}.fault (feed) where ended_at is null;

-- What each destination has been told of each fault.
create table {{ ledger }}.fault_alert (
    fault_id bigint not null references {{ ledger }}.fault,
    destination text not null,
    told text not null check (told in ('open', 'ended')),
    sent_at timestamptz not null default clock_timestamp()
);
create index on {{ ledger }}.fault_alert (fault_id);

create trigger append_only before update or delete or truncate on {{ ledger }}.fault_alert
for each statement execute function {{ ledger }}.refuse_rewrite();

alter table {{ ledger }}.alert_failure drop constraint alert_failure_feed_fkey;

-- Whether the last run of the feed's project found it no longer declared. Nobody is then asked to act on it.
alter table {{ ledger }}.feed add is_removed boolean not null default false;
