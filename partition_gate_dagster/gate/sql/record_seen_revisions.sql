-- Under `revisions: first` and `latest`, judging a valid manifest authorizes it, with any partition added since.
create temporary table gate_valid on commit drop as
select
    batch_census.batch_id,
    batch_census.manifest_revision,
    batch_census.manifest_created_at
from {{ ledger }}.batch_census
where
    batch_census.gate_run_id = {{ gate_run_id }}
    and batch_census.manifest_revision is not null
    -- The rules never saw the manifest of a batch that has nothing left to judge.
    and batch_census.batch_id <> all({{ left_alone }}::text[])
    and batch_census.batch_id not in (
        select finding.batch_id from {{ ledger }}.finding
        where finding.gate_run_id = {{ gate_run_id }} and finding.verdict = 'manifest' and finding.batch_id is not null
    );

create temporary view gate_standing as
select distinct on (batch_id) *
from {{ ledger }}.revision_authorization
where feed = {{ feed }} and batch_id = any(array(select batch_id from gate_valid))
order by batch_id asc, authorization_id desc;

insert into {{ ledger }}.revision_authorization (
    feed, batch_id, manifest_revision, manifest_created_at, method, gate_run_id
)
select {{ feed }}, batch_id, manifest_revision, gate_valid.manifest_created_at, {{ method }}, {{ gate_run_id }}
from gate_valid
left join gate_standing using (batch_id, manifest_revision)
where gate_standing.authorization_id is null;

insert into {{ ledger }}.authorized_partition (
    authorization_id, tenant_id, business_date, expected_row_count, allow_empty, manifest_created_at,
    gate_run_id, totals
)
select
    gate_standing.authorization_id,
    census.tenant_id,
    census.business_date,
    census.expected_row_count,
    census.allow_empty,
    census.manifest_created_at,
    census.gate_run_id,
    census.declared_totals
from {{ ledger }}.census
inner join gate_standing on census.batch_id = gate_standing.batch_id
where
    census.gate_run_id = {{ gate_run_id }}
    and census.declared
    and num_nulls(census.tenant_id, census.business_date, census.expected_row_count, census.allow_empty) = 0
on conflict do nothing;

drop view gate_standing;
