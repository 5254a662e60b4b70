-- The present: a publication that was sent to a warehouse outside the ledger's transaction, and is not yet recorded.
create table {{ ledger }}.intent (
    feed text primary key references {{ ledger }}.feed,
    publication_id bigint not null references {{ ledger }}.publication,
    published_relation text not null,
    -- The warehouse's table without which the change cannot start.
    ticket text not null,
    -- One partition whose rows show whether it was made: it `writes` that one, or else empties it.
    batch_id text not null,
    tenant_id text,
    business_date text,
    writes boolean not null,
    -- The statements that record it.
    record text not null
);
