-- gate_landed: the census that dbt took.
-- gate_held: what is published of the run's batches.
-- gate_purged: the published batches whose manifest, or whose landing rows, have all gone.
create temporary table gate_landed on commit drop as
select
    *,
    {{ ledger }}.partition_key(tenant_id, business_date) as partition_key
from ({{ census }}) as census;

create temporary table gate_held on commit drop as
select
    held.*,
    publication.published_at as confirmed_at
from {{ ledger }}.published_partition as held
inner join {{ ledger }}.publication on held.confirmed_by = publication.publication_id
where held.feed = {{ feed }} and held.batch_id = any({{ batch_ids }}::text[]);

create temporary table gate_purged on commit drop as
select
    batch_id,
    not batch.has_manifest and count(held.manifest_revision) > 0 as of_manifest
from gate_held as held
inner join gate_revision as batch using (batch_id)
-- An audit says what is in the tables now.
where not {{ request.audit_only }}
group by batch_id, batch.has_manifest
having
    (not batch.has_manifest and count(held.manifest_revision) > 0)
    or (
        sum(held.row_count) > 0
        and batch_id not in (select batch_id from gate_landed where batch_id is not null)
        -- A new revision may mean the batch to be empty, or its rows to come again.
        and bool_or(held.manifest_revision = batch.manifest_revision) is not false
        and (max(batch.authorized_at) > max(held.confirmed_at)) is not true
    );
