insert into {{ ledger }}.batch_publication (publication_id, feed, batch_id, gate_run_id, whole)
select {{ publication_id }}, {{ feed }}, batch_id, {{ gate_run_id }}, whole from gate_cleared;

insert into {{ ledger }}.partition_change (
    publication_id, batch_id, tenant_id, business_date, change, row_count, fingerprint
)
select {{ publication_id }}, batch_id, tenant_id, business_date, change, row_count, fingerprint from gate_changes;

delete from {{ ledger }}.published_partition
where
    feed = {{ feed }}
    and batch_id = any(array(select distinct batch_id from gate_changes))
    and (batch_id, partition_key) in (select batch_id, partition_key from gate_changes);

-- A partition that was not rewritten keeps its publication, its time and the freshness that it went out with.
insert into {{ ledger }}.published_partition (
    feed, batch_id, partition_key, tenant_id, business_date, state, row_count, fingerprint, freshness,
    manifest_revision, manifest_created_at, publication_id, confirmed_by, published_at, exclusive
)
select
    {{ feed }}, batch_id, partition_key, tenant_id, business_date, state, observed_row_count, fingerprint, freshness,
    manifest_revision, manifest_created_at, {{ publication_id }}, {{ publication_id }}, now(),
    -- What went out under `overlap: append` may still share its partition.
    {{ exclusive }} and shared.exclusive is null
from gate_release
left join (select batch_id, partition_key, exclusive from gate_owners where not exclusive) as shared
    using (batch_id, partition_key)
on conflict (feed, batch_id, partition_key) do update set
    state = excluded.state,
    fingerprint = excluded.fingerprint,
    manifest_revision = excluded.manifest_revision,
    manifest_created_at = excluded.manifest_created_at,
    confirmed_by = excluded.confirmed_by;
