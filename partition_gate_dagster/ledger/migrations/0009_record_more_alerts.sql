-- Each failed attempt to send an alert, so that the attempts grow rarer and end.
create table {{ ledger }}.alert_failure (
    feed text not null references {{ ledger }}.feed,
    destination text not null,
    -- A digest of what the message was to tell.
    subject text not null,
    error text not null,
    failed_at timestamptz not null default clock_timestamp()
);
create index on {{ ledger }}.alert_failure (feed, destination, subject);

create trigger append_only before update or delete or truncate on {{ ledger }}.alert_failure
for each statement execute function {{ ledger }}.refuse_rewrite();

-- Which withdrawals and erasures each destination has been told of.
create table {{ ledger }}.take_back_alert (
    feed text not null references {{ ledger }}.feed,
    destination text not null,
    kind text not null check (kind in ('withdrawal', 'lifting', 'erasure')),
    take_back_id bigint not null,
    sent_at timestamptz not null default clock_timestamp(),
    primary key (feed, destination, kind, take_back_id)
);

create trigger append_only before update or delete or truncate on {{ ledger }}.take_back_alert
for each statement execute function {{ ledger }}.refuse_rewrite();
