create table {{ table }} (
    {% if batched %}
    batch_id text not null,
    {% endif %}
    tenant_id text not null,
    business_date date not null,
    expected_row_count bigint not null,
    {% for name in totals %}
    {{ name | identifier }} numeric,
    {% endfor %}
    allow_empty boolean not null default false,
    manifest_revision text not null default 'unversioned',
    manifest_owner text,
    manifest_created_at timestamptz default now(),
    delivery_deadline timestamptz,
    primary key ({% if batched %}batch_id, {% endif %}business_date, manifest_revision, tenant_id)
);
