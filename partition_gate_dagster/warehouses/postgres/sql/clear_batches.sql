-- What the ledger allows out: the run is sealed, it is each batch's newest, and nothing open holds the partition.
create temporary table gate_open on commit drop as
select
    batch_id,
    tenant_id,
    business_date,
    is_open,
    accepted_by = 'waiver' as is_waived
from {{ ledger }}.finding_status
where gate_run_id = {{ gate_run_id }} and batch_id is not null;

create temporary table gate_cleared on commit drop as
select
    batch.batch_id,
    batch.final_decision,
    batch.manifest_revision,
    batch.final_decision in ('PUBLISH', 'ADOPT') as whole
from {{ ledger }}.batch_status as batch
where
    batch.feed = {{ feed }}
    and batch.batch_id = any({{ batch_ids }}::text[])
    and batch.gate_run_id = {{ gate_run_id }}
    and batch.evidence is not null
    and not batch.audit_only
    and case
        when batch.final_decision in ('PUBLISH', 'ADOPT')
            then batch.batch_id not in (select batch_id from gate_open where is_open)
        when batch.final_decision in ('RECOVER', 'HOLD') and {{ by_partition }}
            then batch.batch_id not in (select batch_id from gate_open where is_open and tenant_id is null)
        else false
    end;

create temporary table gate_release on commit drop as
select
    census.*,
    gate_cleared.manifest_revision,
    case
        when gate_cleared.final_decision = 'ADOPT' then 'adopted'
        when
            census.batch_id in (select batch_id from gate_open where is_waived and tenant_id is null)
            or (census.batch_id, census.partition_key) in (
                select batch_id, {{ ledger }}.partition_key(tenant_id, business_date) from gate_open where is_waived
            )
            then 'waived'
        else 'published'
    end as state
from {{ ledger }}.census
inner join gate_cleared on census.batch_id = gate_cleared.batch_id
where
    census.gate_run_id = {{ gate_run_id }}
    and (census.declared or census.observed_row_count > 0)
    and not exists (
        select
        from gate_open
        where
            gate_open.is_open
            and gate_open.batch_id = census.batch_id
            and gate_open.tenant_id = census.tenant_id
            -- A row with no date may belong to any date of its tenant.
            and (gate_open.business_date = census.business_date) is not false
    );

delete from gate_cleared
where batch_id not in (select batch_id from gate_release);

select batch_id from gate_cleared;
