-- gate_landed: the census that dbt took.
-- gate_held: what is published of the run's batches, with the count that was declared when it went out.
-- gate_moves: published rows whose keys have left their partition, and landed in another.
create temporary table gate_landed on commit drop as
select
    *,
    {{ ledger }}.partition_key(tenant_id, business_date) as partition_key
from ({{ census }}) as census;

-- Each is looked up by its key, however long the ledger's history is.
set local enable_nestloop = on;

create temporary table gate_held on commit drop as
select
    held.*,
    publication.gate_run_id as confirmed_in_run,
    (
        select census.expected_row_count from {{ ledger }}.census
        where
            census.gate_run_id = publication.gate_run_id
            and census.batch_id = held.batch_id
            and census.partition_key = held.partition_key
    ) as expected_row_count
from {{ ledger }}.published_partition as held
inner join {{ ledger }}.publication on held.confirmed_by = publication.publication_id
where held.feed = {{ feed }} and held.batch_id = any({{ batch_ids }}::text[]);

-- Rows that were adopted, or found after a restore, did not go out under a manifest line. They count as of the first
-- line that declared them, in their own revision if the ledger knows it.
update gate_held set (manifest_revision, expected_row_count) = (
    select coalesce(gate_held.manifest_revision, min(first_line.manifest_revision)), min(first_line.expected_row_count)
    from (
        select authorized.manifest_revision, line.expected_row_count
        from {{ ledger }}.revision_authorization as authorized
        inner join {{ ledger }}.authorized_partition as line on authorized.authorization_id = line.authorization_id
        where
            authorized.feed = {{ feed }}
            and authorized.batch_id = gate_held.batch_id
            and (authorized.manifest_revision = gate_held.manifest_revision) is not false
            and {{ ledger }}.partition_key(line.tenant_id, line.business_date) = gate_held.partition_key
        order by authorized.authorization_id
        limit 1
    ) as first_line
)
where manifest_revision is null or confirmed_in_run is null;

set local enable_nestloop = off;

create temporary table gate_moves on commit drop as
select
    batch_id,
    {{ ledger }}.partition_key(tenant_id, business_date) as partition_key,
    to_batch_id,
    {{ ledger }}.partition_key(to_tenant_id, to_business_date) as to_partition_key,
    row_count
from json_to_recordset({{ moves | json }}) as moves (
    batch_id text, tenant_id text, business_date date,
    to_batch_id text, to_tenant_id text, to_business_date date, row_count bigint
);
