-- Whose feed it is, and the last publication that reached its table.
alter table {{ ledger }}.feed add project text, add landing_relation text, add last_publication_id bigint;

-- A publication is recorded before its rows are written, and counts once its batches or changes are recorded.
-- Those are written on the run's older snapshot, to which a foreign key would look broken.
alter table {{ ledger }}.batch_publication drop constraint batch_publication_publication_id_fkey;
-- The gate gives the ids, so that it can step past those in a table that is newer than a restored ledger.
alter table {{ ledger }}.publication alter publication_id drop identity;

-- Why rows left. `lost` and `found` record that the table and the ledger were out of step.
alter table {{ ledger }}.partition_change
add cause text check (cause in ('corrected', 'restated', 'dropped', 'withdraw', 'erase', 'lost', 'found')),
add rows_removed bigint not null default 0;

create index on {{ ledger }}.partition_change (batch_id, business_date, left(tenant_id, 100));
create index on {{ ledger }}.partition_change (publication_id) where rows_removed > 0;

-- A withdrawn partition has no rows, and keeps its place so that an older batch cannot take it back.
alter table {{ ledger }}.published_partition
drop constraint published_partition_state_check,
add check (state in ('published', 'waived', 'adopted', 'withdrawn'));

update {{ ledger }}.published_partition set manifest_created_at = published_at
where manifest_created_at > published_at;

-- Earlier fingerprints hold the OID of each user-defined type, which a dump and restore would change.
alter table {{ ledger }}.publication disable trigger append_only;

update {{ ledger }}.publication
set columns = (
    select jsonb_agg(listed.item || jsonb_strip_nulls(jsonb_build_object('type_oid', pg_type.oid::bigint)) order by place)
    from jsonb_array_elements(columns) with ordinality as listed (item, place)
    left join pg_type on pg_type.oid >= 16384 and format_type(pg_type.oid, null) = listed.item ->> 'type'
)
where columns is not null;

alter table {{ ledger }}.publication enable trigger append_only;

-- Control totals, by name. The sums are text, so that no reader of JSON rounds them.
alter table {{ ledger }}.judged_manifest add totals jsonb;
alter table {{ ledger }}.authorized_partition add totals jsonb;
alter table {{ ledger }}.census add declared_totals jsonb, add observed_totals jsonb;

alter table {{ ledger }}.acceptance
drop constraint acceptance_accepted_by_check,
add check (accepted_by in ('waiver', 'on_stale', 'earlier publication', 'adoption', 'tolerance'));

-- A partition of a census whose rows the run did not let out, though nothing held them. It was not judged, being
-- `settled` or `superseded`; or a waiver or an adoption could not replace what it had, which was `kept`.
create table {{ ledger }}.excuse (
    gate_run_id text not null,
    batch_id text not null,
    partition_key text not null,
    why text not null check (why in ('settled', 'superseded', 'kept')),
    primary key (gate_run_id, batch_id, partition_key)
);

-- Who took which rows back, or lifted that.
create table {{ ledger }}.withdrawal (
    withdrawal_id bigint generated always as identity primary key,
    feed text not null references {{ ledger }}.feed,
    batch_id text not null,
    lifts boolean not null,
    withdrawn_by text not null,
    reason text not null,
    database_role text not null default session_user,
    withdrawn_at timestamptz not null default clock_timestamp()
);

create index on {{ ledger }}.withdrawal (feed, batch_id);

create table {{ ledger }}.withdrawn_partition (
    withdrawal_id bigint not null references {{ ledger }}.withdrawal,
    partition_key text not null,
    tenant_id text,
    business_date date,
    row_count bigint not null,
    fingerprint numeric not null,
    -- The publication whose columns the fingerprint covers.
    confirmed_by bigint not null,
    primary key (withdrawal_id, partition_key)
);

create table {{ ledger }}.erasure (
    erasure_id bigint generated always as identity primary key,
    feed text not null references {{ ledger }}.feed,
    tenant_id text not null,
    row_count bigint not null,
    erased_by text not null,
    reason text not null,
    database_role text not null default session_user,
    erased_at timestamptz not null default clock_timestamp()
);

{% for history in ['excuse', 'withdrawal', 'withdrawn_partition', 'erasure'] %}
create trigger append_only before update or delete or truncate on {{ ledger }}.{{ history | identifier }}
for each statement execute function {{ ledger }}.refuse_rewrite();
{% endfor %}
