create schema landing;

create table landing.source_events (
    tenant_id text,
    business_date date,
    batch_id text,
    record_id text,
    amount numeric,
    loaded_at timestamptz
);

create table landing.expected_partitions (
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

create table landing.delivery_completion (
    batch_id text,
    tenant_id text,
    business_date date,
    manifest_revision text,
    producer_complete boolean,
    declared_row_count bigint,
    completed_at timestamptz
);
