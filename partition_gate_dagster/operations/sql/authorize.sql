-- `revisions` maps each batch to its revision. A cancelled batch has no lines.
set local enable_nestloop = off;

with chosen as (
    select * from jsonb_each_text({{ revisions }}) as chosen (batch_id, manifest_revision)
),

lines as materialized (
    select *, {{ ledger }}.partition_key(tenant_id, business_date) as partition_key
    from {{ lines | identifier }}
    inner join chosen using (batch_id, manifest_revision)
),

earlier as (
    select distinct on (batch_id) authorization_id, batch_id, authorized_at
    from {{ ledger }}.revision_authorization
    inner join chosen using (batch_id, manifest_revision)
    where feed = {{ feed }}
    order by batch_id asc, authorization_id desc
),

earlier_lines as (
    select
        earlier.batch_id,
        {{ ledger }}.partition_key(line.tenant_id, line.business_date) as partition_key,
        case
            when line.manifest_created_at is not null
                then least(line.manifest_created_at, coalesce(seen.measured_at, earlier.authorized_at))
        end as created_at
    from {{ ledger }}.authorized_partition as line
    inner join earlier using (authorization_id)
    left join {{ ledger }}.batch_census as seen on line.gate_run_id = seen.gate_run_id and earlier.batch_id = seen.batch_id
    where line.authorization_id = any(array(select authorization_id from earlier))
),

recorded as (
    insert into {{ ledger }}.revision_authorization (
        feed, batch_id, manifest_revision, manifest_created_at, method, authorized_by, reason, cancels
    )
    select
        {{ feed }}, batch_id, chosen.manifest_revision, max(manifest_created_at), 'authorize', {{ by }}, {{ reason }},
        batch_id = any({{ cancelled }}::text[])
    from chosen
    left join lines using (batch_id)
    group by batch_id, chosen.manifest_revision
    returning *
),

partitions as (
    insert into {{ ledger }}.authorized_partition (
        authorization_id, tenant_id, business_date, expected_row_count, allow_empty, manifest_created_at, totals
    )
    select
        recorded.authorization_id,
        lines.tenant_id,
        lines.business_date,
        lines.expected_row_count,
        lines.allow_empty,
        -- Authorizing a revision again must not make its batch a newer restatement than it was. Only a batch that has
        -- never gone out can have its time corrected. A time in the future counts as that of the first authorization.
        case
            when earlier_lines.created_at is not null and batch_id in (
                select batch_id from {{ ledger }}.batch_publication where feed = {{ feed }}
            ) then earlier_lines.created_at
            when lines.manifest_created_at > now() then coalesce(earlier_lines.created_at, now())
            else lines.manifest_created_at
        end,
        lines.totals
    from lines
    inner join recorded using (batch_id)
    left join earlier_lines using (batch_id, partition_key)
    returning authorization_id, expected_row_count
),

sizes as (
    select authorization_id, count(*) as partition_count, sum(expected_row_count) as expected_row_count
    from partitions
    group by authorization_id
)

select
    recorded.feed,
    recorded.batch_id,
    recorded.manifest_revision,
    recorded.authorized_by,
    recorded.reason,
    recorded.database_role,
    recorded.authorized_at,
    coalesce(sizes.partition_count, 0) as partition_count,
    coalesce(sizes.expected_row_count, 0)::bigint as expected_row_count,
    recorded.cancels as cancelled
from recorded
left join sizes using (authorization_id)
order by recorded.batch_id;
