-- What each destination has been told of each batch. A NULL batch is the feed as a whole.
create table {{ ledger }}.alert (
    alert_id bigint generated always as identity primary key,
    feed text not null references {{ ledger }}.feed,
    batch_id text,
    -- An environment variable's name and a position in it. The URL is a secret, and is never recorded.
    destination text not null,
    told text not null check (told in ('RECOVER', 'HOLD', 'REJECT_MANIFEST', 'UNKNOWN', 'resolved')),
    -- The waivers whose end the message announced.
    waiver_ids bigint[] not null,
    sent_at timestamptz not null default clock_timestamp()
);
create index on {{ ledger }}.alert (feed, alert_id);

create trigger append_only before update or delete or truncate on {{ ledger }}.alert
for each statement execute function {{ ledger }}.refuse_rewrite();
