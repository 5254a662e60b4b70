with lines as (
    select * from ({{ declared }}) as declared
    where batch_id = {{ batch_id }} and manifest_revision = {{ revision }}
),

recorded as (
    insert into {{ ledger }}.revision_authorization (
        feed, batch_id, manifest_revision, manifest_created_at, method, authorized_by, reason
    )
    select {{ feed }}, {{ batch_id }}, {{ revision }}, max(manifest_created_at), 'authorize', {{ by }}, {{ reason }}
    from lines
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
        -- A manifest from the future is as old as its first authorization, so another makes it no newer.
        case
            when lines.manifest_created_at > now() then least(now(), (
                select min(authorized_at) from {{ ledger }}.revision_authorization
                where feed = {{ feed }} and batch_id = {{ batch_id }} and manifest_revision = {{ revision }}
            ))
            else lines.manifest_created_at
        end,
        lines.totals
    from lines
    cross join recorded
    returning expected_row_count
)

select
    recorded.feed,
    recorded.batch_id,
    recorded.manifest_revision,
    recorded.authorized_by,
    recorded.reason,
    recorded.database_role,
    recorded.authorized_at,
    (select count(*) from partitions) as partition_count,
    (select sum(expected_row_count)::bigint from partitions) as expected_row_count
from recorded;
