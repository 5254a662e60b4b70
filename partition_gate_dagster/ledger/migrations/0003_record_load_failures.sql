-- The error of a feed's loader, for each partition that it was asked to load.
create table {{ ledger }}.load_failure (
    feed text not null references {{ ledger }}.feed,
    batch_id text not null,
    tenant_id text not null,
    business_date date not null,
    error text not null,
    failed_at timestamptz not null default now()
);
create index on {{ ledger }}.load_failure (feed, failed_at);

create trigger append_only before update or delete or truncate on {{ ledger }}.load_failure
for each statement execute function {{ ledger }}.refuse_rewrite();
