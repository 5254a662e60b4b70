-- Drop each batch whose rows, manifest or completions are no longer the ones judged, and name it.
create temporary table gate_landed_now on commit drop as
select
    batch_id,
    tenant_id,
    business_date,
    count(*) as observed_row_count,
    sum(row_hash) as fingerprint
from ({{ landed }}) as landed
group by batch_id, tenant_id, business_date;

with judged as (
    select batch_id, tenant_id, business_date, observed_row_count, fingerprint
    from {{ ledger }}.census
    where gate_run_id = {{ gate_run_id }} and observed_row_count > 0
),

declared as (
    select batch_id, sum(line_hash) as digest from ({{ declared }}) as manifest
    group by batch_id
),

completed as (
    select batch_id, sum(line_hash) as digest from ({{ completed }}) as completions
    group by batch_id
),

changed as (
    select batch_id from (select * from judged except select * from gate_landed_now) as gone
    union
    select batch_id from (select * from gate_landed_now except select * from judged) as arrived
    union
    select batch_id
    from {{ ledger }}.batch_census
    left join declared using (batch_id)
    left join completed using (batch_id)
    where
        batch_census.gate_run_id = {{ gate_run_id }}
        and (batch_census.manifest_digest, batch_census.completions_digest)
        <> (coalesce(declared.digest, 0), coalesce(completed.digest, 0))
    union
    -- A manifest line that names no batch would have refused every batch of its date.
    select batch_census.batch_id
    from {{ ledger }}.batch_census
    inner join ({{ declared }}) as line
        on (
            line.business_date between batch_census.first_business_date and batch_census.last_business_date
        ) is not false
    where
        batch_census.gate_run_id = {{ gate_run_id }}
        and line.batch_id is null
        and batch_census.batch_id in (select batch_id from gate_cleared where final_decision <> 'ADOPT')
),

unreleased as (
    delete from gate_release
    where batch_id in (select batch_id from changed)
)

delete from gate_cleared
where batch_id in (select batch_id from changed)
returning batch_id;
