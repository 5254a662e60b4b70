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

{% if not lifts %}
-- A restore of the table can bring back older rows. The newer ones that it lost are withdrawn too, by a second record,
-- or the next run would publish them in their place.
with lost as (
    select distinct on (held.partition_key)
        held.partition_key, held.tenant_id, held.business_date, newer.row_count, newer.fingerprint, newer.publication_id
    from json_to_recordset({{ partitions | json }}) as listed (tenant_id text, business_date date)
    inner join {{ ledger }}.published_partition as held using (tenant_id, business_date)
    inner join {{ ledger }}.partition_change as newer using (batch_id, tenant_id, business_date)
    inner join {{ ledger }}.publication on newer.publication_id = publication.publication_id
    where
        held.feed = {{ feed }}
        and held.batch_id = {{ batch_id }}
        and held.state = 'adopted'
        and publication.feed = {{ feed }}
        and publication.gate_run_id is not null
        and newer.change = 'written'
        and newer.publication_id > held.publication_id
    order by held.partition_key asc, newer.publication_id desc
),

recorded as (
    insert into {{ ledger }}.withdrawal (feed, batch_id, lifts, withdrawn_by, reason)
    select {{ feed }}, {{ batch_id }}, false, {{ signed.by }}, {{ signed.reason }}
    where exists (select from lost)
    returning withdrawal_id
)

insert into {{ ledger }}.withdrawn_partition
select * from recorded cross join lost;
{% endif %}
