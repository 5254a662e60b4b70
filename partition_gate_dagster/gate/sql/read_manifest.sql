-- gate_revision: for each batch, the revisions present, the one authorized and the one judged.
-- gate_declared: the lines that count.
-- gate_authorized: the partitions that the judged revision had when it was authorized.
-- A manifest is no newer than the moment at which the gate first saw it, whatever it says of itself.
create temporary table gate_revision on commit drop as
with authorizations as (
    select * from {{ ledger }}.revision_authorization
    where feed = {{ feed }} and batch_id = any({{ batch_ids }}::text[])
),

first_seen as (
    select batch_id, manifest_revision, min(authorized_at) as seen_at from authorizations
    group by batch_id, manifest_revision
),

each_revision as (
    select
        batch_id,
        manifest_revision,
        case
            when max(manifest_created_at) is not null
                then least(max(manifest_created_at), min(first_seen.seen_at), statement_timestamp())
        end as created_at,
        sum(line_hash) as digest
    from gate_manifest
    left join first_seen using (batch_id, manifest_revision)
    group by batch_id, manifest_revision
),

present as (
    select
        batch_id,
        sum(digest) as manifest_digest,
        array_agg(manifest_revision order by created_at desc, manifest_revision asc)
        filter (where manifest_revision is not null) as revisions,
        array_agg(created_at order by created_at desc) filter (where manifest_revision is not null) as created
    from each_revision
    group by batch_id
),

standing as (
    select distinct on (batch_id) * from authorizations
    order by batch_id asc, authorization_id desc
),

chosen as (
    select
        batch_id,
        present.manifest_digest is not null as has_manifest,
        coalesce(present.manifest_digest, 0) as manifest_digest,
        coalesce(present.revisions, '{}') as revisions,
        present.created[1] as newest_created_at,
        standing.manifest_revision as authorized_revision,
        standing.authorized_at,
        case
            when standing.manifest_created_at is not null
                then least(standing.manifest_created_at, standing.authorized_at)
        end as authorized_created_at,
        coalesce(standing.method = 'authorize', false) as pinned,
        case
            when standing.method = 'authorize' and standing.manifest_revision = any(present.revisions)
                then standing.manifest_revision
            when cardinality(present.revisions) = 1
                then present.revisions[1]
            -- A revision with no time sorts first, and so none is the newest.
            when {{ settings.revisions == 'latest' }} and present.created[1] > present.created[2]
                then present.revisions[1]
        end as manifest_revision
    from unnest({{ batch_ids }}::text[]) as scope (batch_id)
    left join present using (batch_id)
    left join standing using (batch_id)
)

select distinct on (chosen.batch_id)
    chosen.*,
    authorizations.authorization_id,
    authorizations.authorized_at as revision_authorized_at,
    coalesce(authorizations.method = 'authorize', false) as closed
from chosen
left join authorizations
    on
        chosen.batch_id = authorizations.batch_id
        and coalesce(chosen.manifest_revision, chosen.authorized_revision) = authorizations.manifest_revision
        -- A revision that others have replaced is a mismatch, and not an alteration.
        and (cardinality(chosen.revisions) = 0 or authorizations.manifest_revision = any(chosen.revisions))
order by chosen.batch_id asc, authorizations.authorization_id desc;

create temporary table gate_declared on commit drop as
select
    gate_manifest.*,
    -- Where no revision is picked, the lines of all count, and only some are of the authorized one.
    (gate_manifest.manifest_revision = coalesce(gate_revision.manifest_revision, gate_revision.authorized_revision))
    is false as of_another_revision,
    {{ ledger }}.partition_key(tenant_id, business_date) as partition_key
from gate_manifest
inner join gate_revision using (batch_id)
where (gate_manifest.manifest_revision = gate_revision.manifest_revision) is not false;

create temporary table gate_authorized on commit drop as
select
    gate_revision.batch_id,
    authorized.*,
    coalesce(seen.measured_at, gate_revision.revision_authorized_at) as seen_at,
    {{ ledger }}.partition_key(tenant_id, business_date) as partition_key
from {{ ledger }}.authorized_partition as authorized
inner join gate_revision using (authorization_id)
left join {{ ledger }}.batch_census as seen
    on authorized.gate_run_id = seen.gate_run_id and gate_revision.batch_id = seen.batch_id
where
    authorization_id = any(array(select authorization_id from gate_revision))
    and tenant_id not in (select tenant_id from {{ ledger }}.erasure where feed = {{ feed }});
