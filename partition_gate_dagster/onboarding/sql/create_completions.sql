create table {{ table }} (
    {% if batched %}
    batch_id text not null,
    {% endif %}
    tenant_id text not null,
    business_date date not null,
    {% if versioned %}
    manifest_revision text not null default 'unversioned',
    {% endif %}
    producer_complete boolean not null default true,
    declared_row_count bigint,
    completed_at timestamptz not null default clock_timestamp()
);

create index on {{ table }} ({% if batched %}batch_id{% else %}business_date{% endif %});
