-- A partition that was not published comes with the count and fingerprint of its landed rows.
with recorded as (
    insert into {{ ledger }}.withdrawal (feed, batch_id, lifts, withdrawn_by, reason)
    values ({{ feed }}, {{ batch_id }}, {{ lifts }}, {{ signed.by }}, {{ signed.reason }})
    returning withdrawal_id
)

insert into {{ ledger }}.withdrawn_partition
select
    recorded.withdrawal_id,
    {{ ledger }}.partition_key(listed.tenant_id, listed.business_date),
    listed.tenant_id,
    listed.business_date,
    coalesce(listed.row_count, held.row_count, 0),
    coalesce(listed.fingerprint, held.fingerprint, 0),
    case
        when listed.row_count is null then coalesce(held.confirmed_by, 0)
        else (select max(publication_id) from {{ ledger }}.publication where feed = {{ feed }})
    end as confirmed_by
from json_to_recordset({{ partitions | json }}) as listed (
    tenant_id text, business_date date, row_count bigint, fingerprint numeric
)
cross join recorded
left join {{ ledger }}.published_partition as held
    on
        held.feed = {{ feed }}
        and held.batch_id = {{ batch_id }}
        and held.partition_key = {{ ledger }}.partition_key(listed.tenant_id, listed.business_date);
