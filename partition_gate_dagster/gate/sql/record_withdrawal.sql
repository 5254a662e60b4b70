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
-- After a restore, the rows that last went out may be neither those in the table nor those that are landed.
-- They are withdrawn too, by a second record, or a later run could publish them again.
with listed as (
    select * from json_to_recordset({{ partitions | json }}) as listed (
        tenant_id text, business_date date, fingerprint numeric
    )
),

changes as (
    select changed.*, publication.gate_run_id
    from listed
    inner join {{ ledger }}.partition_change as changed using (tenant_id, business_date)
    inner join {{ ledger }}.publication on changed.publication_id = publication.publication_id
    where publication.feed = {{ feed }} and changed.batch_id = {{ batch_id }}
),

last_written as (
    select distinct on (partition_key)
        {{ ledger }}.partition_key(tenant_id, business_date) as partition_key,
        tenant_id, business_date, row_count, fingerprint, publication_id
    from changes
    where gate_run_id is not null and change = 'written'
    order by partition_key asc, publication_id desc
),

lost as (
    -- The table holds older rows.
    select last_written.*
    from last_written
    inner join {{ ledger }}.published_partition as held using (partition_key)
    where
        held.feed = {{ feed }}
        and held.batch_id = {{ batch_id }}
        and held.state = 'adopted'
        and held.publication_id < last_written.publication_id
    union
    -- The table holds none, and other rows are landed.
    select last_written.*
    from last_written
    inner join listed using (tenant_id, business_date)
    inner join changes as later using (tenant_id, business_date)
    where
        later.cause = 'lost'
        and later.publication_id > last_written.publication_id
        and listed.fingerprint <> last_written.fingerprint
        and last_written.row_count > 0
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
