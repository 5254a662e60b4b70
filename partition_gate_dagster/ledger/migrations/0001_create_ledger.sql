create table {{ ledger }}.migration (
    name text primary key,
    applied_at timestamptz not null default now()
);

-- One value for (tenant, date) that joins even where either is NULL, as they are in broken rows.
-- A tenant too long for an index is such a row too, and must not keep other batches from being judged.
create function {{ ledger }}.partition_key(tenant_id text, business_date date) returns text
language sql immutable parallel safe
return coalesce(encode(date_send(business_date), 'hex'), '')
|| coalesce(case when octet_length(tenant_id) > 500 then '#' || md5(tenant_id) else '/' || tenant_id end, '');

-- The present: each feed as its last run saw it.
create table {{ ledger }}.feed (
    feed text primary key,
    published_relation text not null,
    settings jsonb not null,
    -- When a run last looked at the feed as a whole. A finding with no batch stands until the next look.
    surveyed_at timestamptz
);

create table {{ ledger }}.gate_run (
    gate_run_id text primary key,
    feed text not null references {{ ledger }}.feed,
    command text not null check (command in ('run', 'sweep', 'adopt')),
    audit_only boolean not null,
    automatic boolean not null,
    gate_sql_revision text not null,
    -- What dbt is to measure: the batches, the settings, and the queries that read the inputs.
    plan jsonb not null,
    database_role text not null default session_user,
    started_at timestamptz not null default clock_timestamp()
);
create index on {{ ledger }}.gate_run (feed, started_at);

-- What a run read and measured. dbt writes these five tables in one transaction.
create table {{ ledger }}.judged_manifest (
    gate_run_id text not null,
    batch_id text,
    tenant_id text,
    business_date date,
    expected_row_count bigint,
    allow_empty boolean,
    manifest_revision text,
    manifest_owner text,
    manifest_created_at timestamptz,
    delivery_deadline timestamptz
);
create index on {{ ledger }}.judged_manifest (gate_run_id);

create table {{ ledger }}.judged_completion (
    gate_run_id text not null,
    batch_id text not null,
    tenant_id text,
    business_date date,
    manifest_revision text,
    producer_complete boolean,
    declared_row_count bigint,
    completed_at timestamptz
);
create index on {{ ledger }}.judged_completion (gate_run_id);

create table {{ ledger }}.batch_census (
    gate_run_id text not null references {{ ledger }}.gate_run,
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
    primary key (gate_run_id, batch_id)
);

create table {{ ledger }}.census (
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
    primary key (gate_run_id, batch_id, partition_key)
);

create table {{ ledger }}.finding (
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
create index on {{ ledger }}.finding (gate_run_id, batch_id);

-- Who said which manifest counts.
create table {{ ledger }}.revision_authorization (
    authorization_id bigint generated always as identity primary key,
    feed text not null references {{ ledger }}.feed,
    batch_id text not null,
    manifest_revision text not null,
    manifest_created_at timestamptz,
    method text not null check (method in ('first seen', 'latest', 'authorize')),
    authorized_by text,
    reason text,
    gate_run_id text references {{ ledger }}.gate_run,
    database_role text not null default session_user,
    authorized_at timestamptz not null default clock_timestamp(),
    check ((method = 'authorize') = (authorized_by is not null and reason is not null))
);
create index on {{ ledger }}.revision_authorization (feed, batch_id);

create table {{ ledger }}.authorized_partition (
    authorization_id bigint not null,
    tenant_id text not null,
    business_date date not null,
    expected_row_count bigint not null,
    allow_empty boolean not null,
    manifest_created_at timestamptz,
    -- The run that first saw the partition; NULL where `authorize` recorded it.
    gate_run_id text
);
create unique index on {{ ledger }}.authorized_partition (
    authorization_id, {{ ledger }}.partition_key(tenant_id, business_date)
);

-- Who accepted which findings, and until when.
create table {{ ledger }}.waiver (
    waiver_id bigint generated always as identity primary key,
    feed text not null references {{ ledger }}.feed,
    batch_id text not null,
    manifest_revision text,
    waived_by text not null,
    reason text not null,
    expires_at timestamptz not null,
    database_role text not null default session_user,
    waived_at timestamptz not null default clock_timestamp()
);
create index on {{ ledger }}.waiver (feed, batch_id);

create table {{ ledger }}.waived_finding (
    waiver_id bigint not null references {{ ledger }}.waiver,
    finding_id bigint not null references {{ ledger }}.finding,
    primary key (waiver_id, finding_id)
);

create table {{ ledger }}.waiver_revocation (
    waiver_id bigint primary key references {{ ledger }}.waiver,
    revoked_by text not null,
    reason text not null,
    database_role text not null default session_user,
    revoked_at timestamptz not null default clock_timestamp()
);

create table {{ ledger }}.adoption (
    gate_run_id text primary key references {{ ledger }}.gate_run,
    adopted_to date not null,
    adopted_by text not null,
    reason text not null
);

-- What was decided.
create table {{ ledger }}.acceptance (
    finding_id bigint primary key references {{ ledger }}.finding,
    accepted_by text not null check (accepted_by in ('waiver', 'on_stale', 'earlier publication', 'adoption')),
    waiver_id bigint references {{ ledger }}.waiver,
    check ((accepted_by = 'waiver') = (waiver_id is not null))
);

create table {{ ledger }}.seal (
    gate_run_id text primary key references {{ ledger }}.gate_run,
    evidence text not null,
    evidence_digest text not null,
    sealed_at timestamptz not null default clock_timestamp(),
    unique (gate_run_id, evidence_digest)
);

-- A run that could not publish what it had passed adds a second judgement, UNKNOWN. The newest stands.
create table {{ ledger }}.judgement (
    judgement_id bigint generated always as identity primary key,
    gate_run_id text not null references {{ ledger }}.gate_run,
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
create index on {{ ledger }}.judgement (feed, batch_id, judgement_id);
create index on {{ ledger }}.judgement (gate_run_id);

-- A batch's last judgement that no longer stands, because the batch is gone and owes nothing.
create table {{ ledger }}.retirement (
    judgement_id bigint primary key references {{ ledger }}.judgement,
    retired_at timestamptz not null default clock_timestamp()
);

-- What went out. A publication with no run records that the published table was found emptied.
create table {{ ledger }}.publication (
    publication_id bigint generated always as identity primary key,
    feed text not null references {{ ledger }}.feed,
    gate_run_id text,
    evidence_digest text,
    -- The columns that its fingerprints cover.
    columns jsonb,
    published_at timestamptz not null default clock_timestamp(),
    foreign key (gate_run_id, evidence_digest) references {{ ledger }}.seal (gate_run_id, evidence_digest) match full
);
create index on {{ ledger }}.publication (feed, publication_id);

create table {{ ledger }}.batch_publication (
    publication_id bigint not null references {{ ledger }}.publication,
    feed text not null,
    batch_id text not null,
    gate_run_id text not null,
    -- False where `publish: partition` let only some partitions out.
    whole boolean not null,
    primary key (feed, batch_id, publication_id)
);

create table {{ ledger }}.partition_change (
    publication_id bigint not null,
    batch_id text not null,
    tenant_id text,
    business_date date,
    change text not null check (change in ('written', 'withdrawn')),
    row_count bigint not null,
    fingerprint numeric not null
);
create index on {{ ledger }}.partition_change (publication_id);

-- The present: which batch's rows the published table holds for each partition, empty ones too.
create table {{ ledger }}.published_partition (
    feed text not null,
    batch_id text not null,
    partition_key text not null,
    tenant_id text,
    business_date date,
    state text not null check (state in ('published', 'waived', 'adopted')),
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
create unique index one_batch_a_partition on {{ ledger }}.published_partition (feed, partition_key) where exclusive;
create index on {{ ledger }}.published_partition (feed, partition_key);

-- The present: who may read a view of the published table because the gate said so. It takes back no other grant.
create table {{ ledger }}.view_grant (
    view_name text not null,
    role text not null,
    primary key (view_name, role)
);

create function {{ ledger }}.refuse_rewrite() returns trigger
language plpgsql as $$
begin
    raise exception 'the ledger is append-only: % on % is refused', tg_op, tg_table_name
        using errcode = 'insufficient_privilege';
end
$$;

{% for history in [
    'migration', 'gate_run', 'judged_manifest', 'judged_completion', 'batch_census', 'census', 'finding',
    'revision_authorization', 'authorized_partition', 'waiver', 'waived_finding', 'waiver_revocation', 'adoption',
    'acceptance', 'seal', 'judgement', 'retirement', 'publication', 'batch_publication', 'partition_change'
] %}
create trigger append_only before update or delete or truncate on {{ ledger }}.{{ history | identifier }}
for each statement execute function {{ ledger }}.refuse_rewrite();
{% endfor %}
