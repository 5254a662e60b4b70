-- An intent holds its plan as data, which a later migration can rewrite. `record` is set only in an intent that was
-- left pending by a release which stored SQL.
alter table {{ ledger }}.intent add column plan json, alter column record drop not null;

-- A cache: what was last read from a warehouse outside this database, kept until that table has a new snapshot.
create table {{ ledger }}.cached_copy (
    name text primary key,
    version text not null,
    types json not null,
    -- Compressed CSV.
    lines bytea not null
);
