-- This runs on the pin, which cannot see the run's own census, so every value comes from the plan.
create temporary table gate_entries as
select *, {{ ledger }}.partition_key(tenant_id, business_date) as partition_key
from json_to_recordset({{ entries | json }}) as entries (
    batch_id text, tenant_id text, business_date date, how text, state text, row_count bigint, fingerprint numeric,
    freshness text, manifest_revision text, manifest_created_at timestamptz, publication_id bigint
);

create temporary table gate_removals as
select *, {{ ledger }}.partition_key(tenant_id, business_date) as partition_key
from json_to_recordset({{ removals | json }}) as removals (
    batch_id text, tenant_id text, business_date date, cause text, rows bigint
);

analyze gate_entries, gate_removals;

insert into {{ ledger }}.batch_publication (publication_id, feed, batch_id, gate_run_id, whole)
select {{ publication_id }}, {{ feed }}, key, {{ gate_run_id }}, value::boolean from json_each_text({{ batches }});

insert into {{ ledger }}.excuse
select {{ gate_run_id }}, batch_id, {{ ledger }}.partition_key(tenant_id, business_date), 'kept'
from json_to_recordset({{ kept | json }}) as kept (batch_id text, tenant_id text, business_date date);

insert into {{ ledger }}.partition_change (
    publication_id, batch_id, tenant_id, business_date, change, row_count, fingerprint, cause, rows_removed
)
select
    {{ publication_id }},
    batch_id,
    coalesce(written.tenant_id, gate_removals.tenant_id),
    coalesce(written.business_date, gate_removals.business_date),
    case when written.how is null then 'withdrawn' else 'written' end,
    coalesce(written.row_count, held.row_count, gate_removals.rows),
    coalesce(written.fingerprint, held.fingerprint, 0),
    case when written.how = 'found' then 'found' else gate_removals.cause end,
    coalesce(gate_removals.rows, 0)
from (select * from gate_entries where how <> 'confirmed') as written
full join gate_removals using (batch_id, partition_key)
left join (
    select * from {{ ledger }}.published_partition
    where feed = {{ feed }} and batch_id = any(array(select distinct batch_id from gate_removals))
) as held using (batch_id, partition_key);

{% set is_removed %}
    held.feed = {{ feed }}
    and held.batch_id = any(array(select distinct batch_id from gate_removals))
    and held.batch_id = gate_removals.batch_id
    and held.partition_key = gate_removals.partition_key
{% endset %}
delete from {{ ledger }}.published_partition as held using gate_removals
where {{ is_removed }} and gate_removals.cause not in ('corrected', 'withdraw');

update {{ ledger }}.published_partition as held set state = 'withdrawn', row_count = 0, fingerprint = 0
from gate_removals
where {{ is_removed }} and gate_removals.cause = 'withdraw';

-- A partition that is only confirmed keeps its publication, its time and the freshness that it went out with.
update {{ ledger }}.published_partition as held set
    publication_id = coalesce(gate_entries.publication_id, {{ publication_id }}),
    published_at = now(),
    freshness = gate_entries.freshness
from gate_entries
where
    held.feed = {{ feed }}
    and held.batch_id = any(array(select distinct batch_id from gate_entries))
    and held.batch_id = gate_entries.batch_id
    and held.partition_key = gate_entries.partition_key
    and gate_entries.how <> 'confirmed';

insert into {{ ledger }}.published_partition (
    feed, batch_id, partition_key, tenant_id, business_date, state, row_count, fingerprint, freshness,
    manifest_revision, manifest_created_at, publication_id, confirmed_by, published_at, exclusive
)
select
    {{ feed }}, batch_id, partition_key, tenant_id, business_date, state, row_count, fingerprint, freshness,
    manifest_revision, manifest_created_at, coalesce(publication_id, {{ publication_id }}), {{ publication_id }}, now(),
    {{ exclusive }}
from gate_entries
on conflict (feed, batch_id, partition_key) do update set
    state = excluded.state,
    row_count = excluded.row_count,
    fingerprint = excluded.fingerprint,
    manifest_revision = excluded.manifest_revision,
    manifest_created_at = excluded.manifest_created_at,
    confirmed_by = excluded.confirmed_by;

update {{ ledger }}.feed set last_publication_id = {{ publication_id }}
where feed = {{ feed }};

drop table gate_entries, gate_removals;
