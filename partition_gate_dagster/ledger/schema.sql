-- The ledger as it is after all migrations. This file is for reading: the gate builds the ledger from `migrations/`.
-- Do not edit it. After adding a migration, run `make schema`.

create function refuse_rewrite() returns trigger
language plpgsql as $$
begin
    raise exception 'the ledger is append-only: % on % is refused', tg_op, tg_table_name
        using errcode = 'insufficient_privilege';
end
$$;

create table migration (
    name text primary key,
    applied_at timestamptz not null default now()
);
create trigger append_only before delete or update or truncate on migration
for each statement execute function refuse_rewrite();

-- The present: each feed as its last run saw it.
create table feed (
    feed text primary key,
    published_relation text not null,
    settings jsonb not null,
    -- When a run last looked at the feed as a whole. A finding with no batch stands until the next look.
    surveyed_at timestamptz,
    -- Whose feed it is, and the last publication that reached its table.
    project text,
    landing_relation text,
    last_publication_id bigint,
    -- Whether the last run of the feed's project found it no longer declared. Nobody is then asked to act on it.
    is_removed boolean not null default false
);

create table gate_run (
    gate_run_id text primary key,
    feed text not null references feed(feed),
    command text not null check (command in ('run', 'sweep', 'adopt')),
    audit_only boolean not null,
    automatic boolean not null,
    gate_sql_revision text not null,
    -- What dbt is to measure: the batches, the settings, and the queries that read the inputs.
    plan jsonb not null,
    database_role text not null default session_user,
    started_at timestamptz not null default clock_timestamp()
);
create index on gate_run (feed, started_at);
create trigger append_only before delete or update or truncate on gate_run
for each statement execute function refuse_rewrite();

create function refuse_unless_pruning() returns trigger
language plpgsql as $$
declare
    is_pruning boolean;
begin
    execute format('select exists(select from %I.pruning where pruned_at = now())', tg_table_schema) into is_pruning;
    if tg_op = 'DELETE' and is_pruning then
        return null;
    end if;
    raise exception 'the ledger is append-only: % on % is refused', tg_op, tg_table_name
        using errcode = 'insufficient_privilege';
end
$$;

-- What a run read and measured. dbt writes these five tables in one transaction.
create table judged_manifest (
    gate_run_id text not null,
    batch_id text,
    tenant_id text,
    business_date date,
    expected_row_count bigint,
    allow_empty boolean,
    manifest_revision text,
    manifest_owner text,
    manifest_created_at timestamptz,
    delivery_deadline timestamptz,
    -- Control totals, by name. The sums are text, so that no reader of JSON rounds them.
    totals jsonb
);
create index on judged_manifest (gate_run_id);
create trigger append_only before delete or update or truncate on judged_manifest
for each statement execute function refuse_unless_pruning();
alter table judged_manifest replica identity full;

create table judged_completion (
    gate_run_id text not null,
    batch_id text not null,
    tenant_id text,
    business_date date,
    manifest_revision text,
    producer_complete boolean,
    declared_row_count bigint,
    completed_at timestamptz
);
create index on judged_completion (gate_run_id);
create trigger append_only before delete or update or truncate on judged_completion
for each statement execute function refuse_unless_pruning();
alter table judged_completion replica identity full;

create table batch_census (
    gate_run_id text not null references gate_run(gate_run_id),
    batch_id text not null,
    measured_at timestamptz not null,
    has_manifest boolean not null,
    manifest_revision text,
    manifest_created_at timestamptz,
    manifest_digest numeric not null,
    completions_digest numeric not null,
    newest_at timestamptz,
    freshness text not null,
    first_deadline timestamptz,
    first_business_date date,
    last_business_date date,
    partition_count bigint not null,
    expected_row_count numeric not null,
    observed_row_count numeric not null,
    -- The newest load time in the batch, `deleted` rows included. A plain run takes the batch again when there is a newer.
    newest_load timestamptz,
    primary key (gate_run_id, batch_id)
);
create trigger append_only before delete or update or truncate on batch_census
for each statement execute function refuse_rewrite();

create table census (
    gate_run_id text not null,
    batch_id text not null,
    partition_key text not null,
    tenant_id text,
    business_date date,
    declared boolean not null,
    expected_row_count bigint,
    allow_empty boolean,
    manifest_owner text,
    manifest_created_at timestamptz,
    delivery_deadline timestamptz,
    observed_row_count bigint not null,
    fingerprint numeric not null,
    newest_loaded_at timestamptz,
    completed_at timestamptz,
    freshness text not null,
    declared_totals jsonb,
    observed_totals jsonb,
    -- The estimate that `min_volume` compared the count with, and the earlier days that it came from.
    usual_row_count bigint,
    usual_dates date[],
    primary key (gate_run_id, batch_id, partition_key)
);
create trigger append_only before delete or update or truncate on census
for each statement execute function refuse_unless_pruning();

create table finding (
    finding_id bigint generated always as identity primary key,
    gate_run_id text not null,
    batch_id text,
    tenant_id text,
    business_date date,
    verdict text not null check (verdict in ('manifest', 'freshness', 'completeness', 'rows')),
    reason text not null,
    severity text not null check (severity in ('warn', 'error', 'fail')),
    expected_row_count bigint,
    observed_row_count bigint,
    detail text,
    overdue boolean not null,
    published_before boolean not null default false
);
create index on finding (gate_run_id, batch_id);
create trigger append_only before delete or update or truncate on finding
for each statement execute function refuse_unless_pruning();

-- Who said which manifest counts.
create table revision_authorization (
    authorization_id bigint generated always as identity primary key,
    feed text not null references feed(feed),
    batch_id text not null,
    manifest_revision text not null,
    manifest_created_at timestamptz,
    method text not null check (method in ('first seen', 'latest', 'authorize')),
    authorized_by text,
    reason text,
    gate_run_id text references gate_run(gate_run_id),
    database_role text not null default session_user,
    authorized_at timestamptz not null default clock_timestamp(),
    -- An authorization of a batch whose manifest has gone. It has no lines, so the batch owes nothing more.
    cancels boolean not null default false,
    check ((method = 'authorize') = (authorized_by is not null and reason is not null))
);
create index on revision_authorization (feed, batch_id);
create trigger append_only before delete or update or truncate on revision_authorization
for each statement execute function refuse_rewrite();

-- One value for (tenant, date) that joins even where either is NULL, as they are in broken rows.
-- A tenant too long for an index is such a row too, and must not keep other batches from being judged.
create function partition_key(tenant_id text, business_date date) returns text
language sql immutable parallel safe
return coalesce(encode(date_send(business_date), 'hex'), '')
|| coalesce(case when octet_length(tenant_id) > 500 then '#' || md5(tenant_id) else '/' || tenant_id end, '');

create table authorized_partition (
    authorization_id bigint not null,
    tenant_id text not null,
    business_date date not null,
    expected_row_count bigint not null,
    allow_empty boolean not null,
    manifest_created_at timestamptz,
    -- The run that first saw the partition; NULL where `authorize` recorded it.
    gate_run_id text,
    totals jsonb
);
create unique index on authorized_partition (authorization_id, partition_key(tenant_id, business_date));
create trigger append_only before delete or update or truncate on authorized_partition
for each statement execute function refuse_rewrite();

-- Who accepted which findings, and until when.
create table waiver (
    waiver_id bigint generated always as identity primary key,
    feed text not null references feed(feed),
    batch_id text not null,
    manifest_revision text,
    waived_by text not null,
    reason text not null,
    expires_at timestamptz not null,
    database_role text not null default session_user,
    waived_at timestamptz not null default clock_timestamp()
);
create index on waiver (feed, batch_id);
create trigger append_only before delete or update or truncate on waiver
for each statement execute function refuse_rewrite();

create table waived_finding (
    waiver_id bigint not null references waiver(waiver_id),
    finding_id bigint not null references finding(finding_id),
    primary key (waiver_id, finding_id)
);
create index on waived_finding (finding_id);
create trigger append_only before delete or update or truncate on waived_finding
for each statement execute function refuse_rewrite();

create table waiver_revocation (
    waiver_id bigint primary key references waiver(waiver_id),
    revoked_by text not null,
    reason text not null,
    database_role text not null default session_user,
    revoked_at timestamptz not null default clock_timestamp()
);
create trigger append_only before delete or update or truncate on waiver_revocation
for each statement execute function refuse_rewrite();

create table adoption (
    gate_run_id text primary key references gate_run(gate_run_id),
    adopted_to date not null,
    adopted_by text not null,
    reason text not null
);
create trigger append_only before delete or update or truncate on adoption
for each statement execute function refuse_rewrite();

-- What was decided.
create table acceptance (
    finding_id bigint primary key references finding(finding_id),
    accepted_by text not null
        check (accepted_by in ('waiver', 'on_stale', 'earlier publication', 'adoption', 'tolerance')),
    waiver_id bigint references waiver(waiver_id),
    check ((accepted_by = 'waiver') = (waiver_id is not null))
);
create trigger append_only before delete or update or truncate on acceptance
for each statement execute function refuse_unless_pruning();

create table seal (
    gate_run_id text primary key references gate_run(gate_run_id),
    evidence text not null,
    evidence_digest text not null,
    sealed_at timestamptz not null default clock_timestamp(),
    unique (gate_run_id, evidence_digest)
);
create trigger append_only before delete or update or truncate on seal
for each statement execute function refuse_rewrite();

-- A run that could not publish what it had passed adds a second judgement, UNKNOWN. The newest stands.
create table judgement (
    judgement_id bigint generated always as identity primary key,
    gate_run_id text not null references gate_run(gate_run_id),
    feed text not null,
    batch_id text,
    manifest_revision text,
    manifest_verdict text not null,
    freshness_verdict text not null,
    completeness_verdict text not null,
    rows_verdict text not null,
    final_decision text not null
        check (final_decision in ('PUBLISH', 'ADOPT', 'RECOVER', 'HOLD', 'REJECT_MANIFEST', 'UNKNOWN')),
    problems text[] not null,
    judged_at timestamptz not null default clock_timestamp()
);
create index on judgement (feed, batch_id, judgement_id);
create index on judgement (gate_run_id);
create trigger append_only before delete or update or truncate on judgement
for each statement execute function refuse_rewrite();

-- A batch's last judgement that no longer stands, because the batch is gone and owes nothing.
create table retirement (
    judgement_id bigint primary key references judgement(judgement_id),
    retired_at timestamptz not null default clock_timestamp()
);
create trigger append_only before delete or update or truncate on retirement
for each statement execute function refuse_rewrite();

-- What went out. A publication with no run records that the published table was found emptied.
create table publication (
    publication_id bigint primary key,
    feed text not null references feed(feed),
    gate_run_id text,
    evidence_digest text,
    -- The columns that its fingerprints cover.
    columns jsonb,
    published_at timestamptz not null default clock_timestamp(),
    foreign key (gate_run_id, evidence_digest) references seal(gate_run_id, evidence_digest) match full
);
create index on publication (feed, publication_id);
create index on publication (feed, publication_id) where gate_run_id is null;
create trigger append_only before delete or update or truncate on publication
for each statement execute function refuse_rewrite();

create table batch_publication (
    publication_id bigint not null,
    feed text not null,
    batch_id text not null,
    gate_run_id text not null,
    -- False where `publish: partition` let only some partitions out.
    whole boolean not null,
    primary key (feed, batch_id, publication_id)
);
create trigger append_only before delete or update or truncate on batch_publication
for each statement execute function refuse_rewrite();

create table partition_change (
    publication_id bigint not null,
    batch_id text not null,
    tenant_id text,
    business_date date,
    change text not null check (change in ('written', 'withdrawn')),
    row_count bigint not null,
    fingerprint numeric not null,
    -- Why rows left. `lost` and `found` record that the table and the ledger were out of step.
    cause text check (cause in ('corrected', 'restated', 'dropped', 'withdraw', 'erase', 'lost', 'found')),
    rows_removed bigint not null default 0
);
create index on partition_change (batch_id, business_date, "left"(tenant_id, 100));
create index on partition_change (publication_id);
create index on partition_change (publication_id) where rows_removed > 0;
create trigger append_only before delete or update or truncate on partition_change
for each statement execute function refuse_rewrite();

-- The present: which batch's rows the published table holds for each partition, empty ones too.
create table published_partition (
    feed text not null,
    batch_id text not null,
    partition_key text not null,
    tenant_id text,
    business_date date,
    state text not null check (state in ('published', 'waived', 'adopted', 'withdrawn')),
    row_count bigint not null,
    fingerprint numeric not null,
    freshness text not null,
    manifest_revision text,
    manifest_created_at timestamptz,
    -- The publication that wrote the rows, and the one that last confirmed them and gave the fingerprint.
    publication_id bigint not null,
    confirmed_by bigint not null,
    published_at timestamptz not null,
    -- False under `overlap: append`, where several batches share a partition.
    exclusive boolean not null,
    primary key (feed, batch_id, partition_key)
);
create index on published_partition (feed, partition_key);
create unique index one_batch_a_partition on published_partition (feed, partition_key) where exclusive;

-- The present: who may read a view of the published table because the gate said so. It takes back no other grant.
create table view_grant (
    view_name text not null,
    role text not null,
    primary key (view_name, role)
);

-- The error of a feed's loader, for each partition that it was asked to load.
create table load_failure (
    feed text not null references feed(feed),
    batch_id text not null,
    tenant_id text not null,
    business_date date not null,
    error text not null,
    failed_at timestamptz not null default now()
);
create index on load_failure (feed, failed_at);
create trigger append_only before delete or update or truncate on load_failure
for each statement execute function refuse_rewrite();

-- What each destination has been told of each batch. A NULL batch is the feed as a whole.
create table alert (
    alert_id bigint generated always as identity primary key,
    feed text not null references feed(feed),
    batch_id text,
    -- An environment variable's name and a position in it. The URL is a secret, and is never recorded.
    destination text not null,
    told text not null check (told in ('RECOVER', 'HOLD', 'REJECT_MANIFEST', 'UNKNOWN', 'resolved')),
    -- The waivers whose end the message announced.
    waiver_ids bigint[] not null,
    sent_at timestamptz not null default clock_timestamp()
);
create index on alert (feed, alert_id);
create trigger append_only before delete or update or truncate on alert
for each statement execute function refuse_rewrite();

-- A partition of a census whose rows the run did not let out, though nothing held them. It was not judged, being
-- `settled` or `superseded`; or a waiver or an adoption could not replace what it had, which was `kept`.
create table excuse (
    gate_run_id text not null,
    batch_id text not null,
    partition_key text not null,
    why text not null check (why in ('settled', 'superseded', 'kept', 'dropped', 'unverified')),
    primary key (gate_run_id, batch_id, partition_key)
);
create trigger append_only before delete or update or truncate on excuse
for each statement execute function refuse_unless_pruning();

-- Who took which rows back, or lifted that.
create table withdrawal (
    withdrawal_id bigint generated always as identity primary key,
    feed text not null references feed(feed),
    batch_id text not null,
    lifts boolean not null,
    withdrawn_by text not null,
    reason text not null,
    database_role text not null default session_user,
    withdrawn_at timestamptz not null default clock_timestamp()
);
create index on withdrawal (feed, batch_id);
create trigger append_only before delete or update or truncate on withdrawal
for each statement execute function refuse_rewrite();

create table withdrawn_partition (
    withdrawal_id bigint not null references withdrawal(withdrawal_id),
    partition_key text not null,
    tenant_id text,
    business_date date,
    row_count bigint not null,
    fingerprint numeric not null,
    -- The publication whose columns the fingerprint covers.
    confirmed_by bigint not null,
    primary key (withdrawal_id, partition_key)
);
create trigger append_only before delete or update or truncate on withdrawn_partition
for each statement execute function refuse_rewrite();

create table erasure (
    erasure_id bigint generated always as identity primary key,
    feed text not null references feed(feed),
    tenant_id text not null,
    row_count bigint not null,
    erased_by text not null,
    reason text not null,
    database_role text not null default session_user,
    erased_at timestamptz not null default clock_timestamp(),
    -- The delivery that the tenant was erased from, if the feed belonged to one.
    delivery text
);
create trigger append_only before delete or update or truncate on erasure
for each statement execute function refuse_rewrite();

create table pruning (
    pruning_id bigint generated always as identity primary key,
    feed text not null references feed(feed),
    older_than interval not null,
    database_role text not null default session_user,
    pruned_at timestamptz not null default now()
);
create trigger append_only before delete or update or truncate on pruning
for each statement execute function refuse_rewrite();

-- A run whose detail and bundle are gone. That it ran, what it decided and its evidence's digest stay.
create table pruned_run (
    gate_run_id text primary key references gate_run(gate_run_id),
    pruning_id bigint not null references pruning(pruning_id)
);
create trigger append_only before delete or update or truncate on pruned_run
for each statement execute function refuse_rewrite();

-- A pruning whose bundles are all deleted. The next finishes any that was cut short.
create table finished_pruning (
    pruning_id bigint primary key references pruning(pruning_id)
);
create trigger append_only before delete or update or truncate on finished_pruning
for each statement execute function refuse_rewrite();

-- The present: what a Dagster instance was last told about each business date of a feed. No decision rests on it.
create table dagster_day (
    feed text not null,
    -- The instance, and the asset under which it shows the feed.
    shown_in text not null,
    business_date date not null,
    version text not null,
    partitions jsonb not null,
    judged_count integer not null,
    failing_count integer not null,
    primary key (feed, shown_in, business_date)
);

-- The present: the Dagster steps that are at work. A row whose step holds no lock is that of a worker that died.
create table dagster_step (
    instance_id text not null,
    run_id text not null,
    work text not null,
    primary key (instance_id, work, run_id)
);

-- Each failed attempt to send an alert, so that the attempts grow rarer and end.
create table alert_failure (
    feed text not null,
    destination text not null,
    -- A digest of what the message was to tell.
    subject text not null,
    error text not null,
    failed_at timestamptz not null default clock_timestamp()
);
create index on alert_failure (feed, destination, subject);
create trigger append_only before delete or update or truncate on alert_failure
for each statement execute function refuse_rewrite();

-- Which withdrawals and erasures each destination has been told of.
create table take_back_alert (
    feed text not null references feed(feed),
    destination text not null,
    kind text not null check (kind in ('withdrawal', 'lifting', 'erasure')),
    take_back_id bigint not null,
    sent_at timestamptz not null default clock_timestamp(),
    primary key (feed, destination, kind, take_back_id)
);
create trigger append_only before delete or update or truncate on take_back_alert
for each statement execute function refuse_rewrite();

-- The present: a publication that was sent to a warehouse outside the ledger's transaction, and is not yet recorded.
create table intent (
    feed text primary key references feed(feed),
    publication_id bigint not null references publication(publication_id),
    published_relation text not null,
    -- The warehouse's table without which the change cannot start.
    ticket text not null,
    -- One partition whose rows show whether it was made: it `writes` that one, or else empties it.
    batch_id text not null,
    tenant_id text,
    business_date text,
    writes boolean not null,
    -- The statements that record it.
    record text,
    -- An intent holds its plan as data, which a later migration can rewrite. `record` is set only in an intent that was
    -- left pending by a release which stored SQL.
    plan json
);

-- Each time that something began to keep a feed from being judged at all.
-- A feed whose settings were never valid has no row in `feed`, so nothing here refers to that table.
create table fault_start (
    fault_id bigint generated always as identity primary key,
    feed text not null,
    -- The name of the dbt project, since several may share a ledger.
    project text not null,
    since timestamptz not null default clock_timestamp()
);
create trigger append_only before delete or update or truncate on fault_start
for each statement execute function refuse_rewrite();

-- A fault's first error, and each later one that differs. `owners` is NULL if the project's could not be read.
create table fault_error (
    fault_error_id bigint generated always as identity primary key,
    fault_id bigint not null references fault_start(fault_id),
    error text not null,
    owners jsonb,
    seen_at timestamptz not null default clock_timestamp()
);
create index on fault_error (fault_id, fault_error_id);
create trigger append_only before delete or update or truncate on fault_error
for each statement execute function refuse_rewrite();

create table fault_end (
    fault_id bigint primary key references fault_start(fault_id),
    ended_by text not null check (ended_by in ('judgement', 'removal')),
    ended_at timestamptz not null default clock_timestamp()
);
create trigger append_only before delete or update or truncate on fault_end
for each statement execute function refuse_rewrite();

-- What each destination has been told of each fault.
create table fault_alert (
    fault_id bigint not null references fault_start(fault_id),
    destination text not null,
    told text not null check (told in ('open', 'ended')),
    sent_at timestamptz not null default clock_timestamp()
);
create index on fault_alert (fault_id);
create trigger append_only before delete or update or truncate on fault_alert
for each statement execute function refuse_rewrite();

-- A cache: what was last read from a warehouse outside this database, kept until that table has a new snapshot.
create table cached_copy (
    name text primary key,
    version text not null,
    types json not null,
    -- Compressed CSV.
    lines bytea not null
);

-- A digest of everything that a refusal was judged on, apart from the landing rows, which the census has.
create table refusal (
    gate_run_id text not null,
    batch_id text not null,
    grounds text not null,
    -- False if it also rests on something that no digest covers: the clock, or whatever a user's test reads.
    is_complete boolean not null,
    primary key (gate_run_id, batch_id)
);
create trigger append_only before delete or update or truncate on refusal
for each statement execute function refuse_rewrite();

-- The hash of each withdrawn row, by which the rows are recognized among others that land later.
create table withdrawn_rows (
    withdrawn_rows_id bigint generated always as identity primary key,
    feed text not null references feed(feed),
    batch_id text not null,
    partition_key text not null,
    -- As in `withdrawn_partition`.
    fingerprint numeric not null,
    -- The columns that the hashes cover.
    columns jsonb not null,
    row_hashes bigint[] not null
);
create index on withdrawn_rows (feed, batch_id);
create trigger append_only before delete or update or truncate on withdrawn_rows
for each statement execute function refuse_rewrite();

-- Passes that earlier releases gave wrongly, or may have. The next plain run judges their batches again.
create table doubted_judgement (
    judgement_id bigint primary key references judgement(judgement_id)
);
create trigger append_only before delete or update or truncate on doubted_judgement
for each statement execute function refuse_rewrite();

create view waiver_status as
select
    waiver.*,
    revocation.revoked_by,
    revocation.revoked_at,
    least(waiver.expires_at, revocation.revoked_at) as ends_at,
    case
        when revocation.waiver_id is not null then 'revoked'
        when waiver.expires_at <= now() then 'expired'
        else 'active'
    end as state
from waiver
left join waiver_revocation as revocation on waiver.waiver_id = revocation.waiver_id;

-- A finding is open unless something accepts it now: a waiver's end reopens it with no new run.
create view finding_status as
select
    finding.*,
    acceptance.accepted_by,
    acceptance.waiver_id,
    acceptance.finding_id is null or coalesce(waiver.state <> 'active', false) as is_open
from finding
left join acceptance on finding.finding_id = acceptance.finding_id
left join waiver_status as waiver on acceptance.waiver_id = waiver.waiver_id
where finding.tenant_id is null or finding.tenant_id not in (select tenant_id from erasure) or not exists (
    select
    from erasure
    inner join gate_run on erasure.feed = gate_run.feed
    where gate_run.gate_run_id = finding.gate_run_id and erasure.tenant_id = finding.tenant_id
);

-- The batches of which something has gone out. Rows that were found after a restore have no publication of their own.
create view released_batch as
select feed, batch_id from batch_publication
union all
select feed, batch_id from published_partition;

-- The judgements that can stand. An audit speaks only for a batch of which nothing has gone out.
create view binding_judgement as
select judgement.*
from judgement
inner join gate_run on judgement.gate_run_id = gate_run.gate_run_id
where not gate_run.audit_only or not exists (
    select from released_batch
    where released_batch.feed = judgement.feed and released_batch.batch_id = judgement.batch_id
    -- Keeps this a lookup: hashed, it would read every published partition.
    offset 0
);

-- One row a batch: the judgement that stands. A NULL batch is a finding about the feed as a whole.
create view batch_status as
select
    newest.*,
    gate_run.audit_only,
    seal.evidence,
    -- An UNKNOWN run may have measured nothing; the partitions are then those last measured.
    (
        select earlier.gate_run_id
        from binding_judgement as earlier
        inner join batch_census
            on earlier.gate_run_id = batch_census.gate_run_id and earlier.batch_id = batch_census.batch_id
        where earlier.feed = newest.feed and earlier.batch_id = newest.batch_id
        order by earlier.judgement_id desc
        limit 1
    ) as census_run_id,
    -- A run that a person starts judges now; after one, no partition of the batch waits for its deadline.
    newest.final_decision not in ('UNKNOWN', 'REJECT_MANIFEST') and not exists (
        select
        from binding_judgement as earlier
        inner join gate_run as earlier_run on earlier.gate_run_id = earlier_run.gate_run_id
        where earlier.feed = newest.feed and earlier.batch_id = newest.batch_id and not earlier_run.automatic
    ) as may_wait,
    -- This judgement went out whole, and nothing has been withdrawn from it, lost or found since.
    newest.final_decision in ('PUBLISH', 'ADOPT') and exists (
        select
        from batch_publication as published
        where
            published.feed = newest.feed
            and published.batch_id = newest.batch_id
            and published.gate_run_id = newest.gate_run_id
            and published.whole
            and not exists (
                select
                from publication as later
                inner join partition_change on later.publication_id = partition_change.publication_id
                where
                    later.feed = newest.feed
                    and later.gate_run_id is null
                    and later.publication_id > published.publication_id
                    and partition_change.batch_id = newest.batch_id
                    and partition_change.cause is distinct from 'erase'
            )
    ) as published_whole
from (
    select distinct on (feed, batch_id) *
    from binding_judgement
    order by feed asc, batch_id asc, judgement_id desc
) as newest
inner join gate_run on newest.gate_run_id = gate_run.gate_run_id
inner join feed on newest.feed = feed.feed
left join seal on newest.gate_run_id = seal.gate_run_id
where
    (newest.batch_id is not null or newest.judged_at >= feed.surveyed_at)
    and not exists (select from retirement where retirement.judgement_id = newest.judgement_id);

-- The partitions of a census for which another batch stands: a newer one under `overlap: replace`, or, where the
-- manifests' times do not say, one whose rows went out after this batch's. A restored table can hold older ones.
-- If a restore has lost the restatement's rows, the partition stays superseded until a revision drops the restatement.
-- It also stays so after a change to `overlap: append`, or its rows would go out again beside the restatement's.
create view superseded_partition as
select
    census.gate_run_id,
    census.batch_id,
    census.partition_key
from census
inner join batch_census
    on census.gate_run_id = batch_census.gate_run_id and census.batch_id = batch_census.batch_id
inner join gate_run on census.gate_run_id = gate_run.gate_run_id
inner join feed on gate_run.feed = feed.feed
where coalesce((
    select
        not bool_or(holder.batch_id = census.batch_id) and bool_or(case
            when feed.settings ->> 'overlap' = 'replace' and holder.manifest_created_at <> census.manifest_created_at
                then holder.manifest_created_at > least(census.manifest_created_at, batch_census.measured_at)
            else holder.batch_id <> census.batch_id and (
                select bool_and(
                    went_out.publication_id < holder.publication_id
                    or went_out.change <> 'written'
                    or publication.gate_run_id is null
                )
                from partition_change as went_out
                inner join publication on went_out.publication_id = publication.publication_id
                where
                    publication.feed = feed.feed
                    and went_out.batch_id = census.batch_id
                    and went_out.business_date = census.business_date
                    and left(went_out.tenant_id, 100) = left(census.tenant_id, 100)
                    and went_out.tenant_id = census.tenant_id
            ) is true
        end)
    from published_partition as holder
    where
        feed.settings ->> 'overlap' <> 'append'
        and holder.feed = feed.feed
        and holder.partition_key = census.partition_key
), (
    select own.cause = 'restated' and not exists (
        select
        from partition_change as dropped
        inner join publication as later on dropped.publication_id = later.publication_id
        where
            later.feed = feed.feed
            and later.publication_id > own.publication_id
            and dropped.cause = 'dropped'
            and dropped.business_date = census.business_date
            and dropped.tenant_id = census.tenant_id
    )
    from partition_change as own
    inner join publication on own.publication_id = publication.publication_id
    where
        publication.feed = feed.feed
        and own.batch_id = census.batch_id
        and own.business_date = census.business_date
        and left(own.tenant_id, 100) = left(census.tenant_id, 100)
        and own.tenant_id = census.tenant_id
    order by own.publication_id desc
    limit 1
));

-- One row for each partition of each batch. `outcome` is how its own checks stand (passed, waiting, failed,
-- superseded); `state` is what a consumer has of it.
create view partition_status as
select
    batch.feed,
    batch.batch_id,
    batch.final_decision,
    batch.gate_run_id,
    batch.census_run_id,
    batch.judged_at,
    batch.evidence,
    batch.problems,
    part.*
from batch_status as batch
cross join lateral (
    with measured as (
        select *
        from census
        where
            gate_run_id = batch.census_run_id
            and batch_id = batch.batch_id
            and (tenant_id in (select tenant_id from erasure where feed = batch.feed)) is not true
    ),

    holding as (
        select *
        from published_partition
        where feed = batch.feed and batch_id = batch.batch_id
    ),

    excused as (
        select
            partition_key,
            why
        from excuse
        where gate_run_id = batch.census_run_id and batch_id = batch.batch_id
    ),

    open_findings as materialized (
        select
            tenant_id,
            business_date,
            reason
        from finding_status
        where gate_run_id = batch.census_run_id and batch_id = batch.batch_id and is_open
    ),

    own as (
        select
            tenant_id,
            business_date,
            array_agg(distinct reason) as reasons
        from open_findings
        where tenant_id is not null
        group by tenant_id, business_date
    ),

    -- Full joins are always hashed, whatever the planner takes the sizes to be.
    joined as (
        select
            partition_key,
            coalesce(measured.tenant_id, holding.tenant_id) as tenant_id,
            coalesce(measured.business_date, holding.business_date) as business_date,
            coalesce(measured.declared, false) as declared,
            measured.expected_row_count,
            measured.observed_row_count,
            measured.manifest_owner,
            measured.manifest_created_at,
            measured.delivery_deadline,
            measured.newest_loaded_at,
            measured.completed_at,
            coalesce(holding.manifest_revision, batch.manifest_revision) as manifest_revision,
            coalesce(holding.freshness, measured.freshness) as freshness,
            nullif(holding.state, 'withdrawn') as published_state,
            case when holding.state <> 'withdrawn' then holding."row_count" end as "published_row_count",
            case when holding.state <> 'withdrawn' then holding."publication_id" end as "publication_id",
            case when holding.state <> 'withdrawn' then holding."published_at" end as "published_at",
            coalesce(own.reasons, case when holding.state = 'withdrawn' then '{WITHDRAWN}'::text[] end, '{}') as reasons,
            array(select distinct reason from open_findings where tenant_id is null order by reason) as batch_reasons,
            measured.declared_totals,
            measured.observed_totals,
            measured.fingerprint as observed_fingerprint,
            measured.usual_row_count,
            holding.state as holding_state,
            excused.why as excuse
        from measured
        full join own on measured.tenant_id = own.tenant_id and array[measured.business_date] = array[own.business_date]
        full join holding using (partition_key)
        full join excused using (partition_key)
        -- A partition that a revision drops is shown until the drop has been published.
        where holding.state is not null or (measured.declared is not null and excused.why is distinct from 'dropped')
    ),

    judged as (
        select
            *,
            case
                when holding_state = 'withdrawn' then 'failed'
                when holding_state is null and partition_key in (
                    select partition_key from superseded_partition
                    where gate_run_id = batch.census_run_id and batch_id = batch.batch_id
                ) then 'superseded'
                -- Rows that a restore has lost since are waiting to go out again.
                when excuse = 'settled' and holding_state is null and partition_key not in (
                    select partition_key(lost.tenant_id, lost.business_date)
                    from partition_change as lost
                    inner join publication on lost.publication_id = publication.publication_id
                    where
                        publication.feed = batch.feed
                        and publication.published_at > batch.judged_at
                        and lost.batch_id = batch.batch_id
                        and lost.cause = 'lost'
                ) then 'superseded'
                when excuse = 'settled' then 'passed'
                when batch.final_decision = 'UNKNOWN' then 'failed'
                when cardinality(reasons || batch_reasons) = 0
                    then case when excuse = 'kept' and holding_state is null then 'superseded' else 'passed' end
                when batch.may_wait and delivery_deadline > now() and published_state is null then 'waiting'
                else 'failed'
            end as outcome
        from joined
    )

    select
        partition_key,
        tenant_id,
        business_date,
        declared,
        expected_row_count,
        observed_row_count,
        manifest_owner,
        manifest_created_at,
        delivery_deadline,
        newest_loaded_at,
        completed_at,
        manifest_revision,
        freshness,
        published_state,
        published_row_count,
        publication_id,
        published_at,
        reasons,
        batch_reasons,
        outcome,
        case
            when holding_state = 'withdrawn' then 'withdrawn'
            when outcome = 'failed' then 'held'
            when outcome <> 'passed' then outcome
            when published_state is not null then published_state
            when bool_or(outcome = 'failed') over () then 'held'
            else 'waiting'
        end as state,
        declared_totals,
        observed_totals,
        observed_fingerprint,
        usual_row_count
    from judged
) as part;

-- The rows that were taken back, and may not go out again.
create view standing_withdrawal as
select
    withdrawal.feed,
    withdrawal.batch_id,
    withdrawal.withdrawn_by,
    withdrawal.reason,
    withdrawal.withdrawn_at,
    withdrawn.*
from withdrawal
inner join withdrawn_partition as withdrawn on withdrawal.withdrawal_id = withdrawn.withdrawal_id
where not withdrawal.lifts and not exists (
    select
    from withdrawal as lifting
    inner join withdrawn_partition as lifted on lifting.withdrawal_id = lifted.withdrawal_id
    where
        lifting.lifts
        and lifting.feed = withdrawal.feed
        and lifting.batch_id = withdrawal.batch_id
        and lifting.withdrawal_id > withdrawal.withdrawal_id
        and lifted.partition_key = withdrawn.partition_key
);

-- Each fault, with its newest error. A feed has at most one that has not ended.
create view fault as
select
    fault_start.*,
    newest.error,
    newest.owners,
    fault_end.ended_at,
    fault_end.ended_by
from fault_start
left join fault_end on fault_start.fault_id = fault_end.fault_id
left join lateral (
    select error, owners from fault_error
    where fault_id = fault_start.fault_id
    order by fault_error_id desc
    limit 1
) as newest on true;
