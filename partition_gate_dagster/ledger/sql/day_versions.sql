-- For each business date, a value that changes whenever anything shown for that date may have.
with spans as (
    select
        judgement.batch_id,
        min(batch_census.first_business_date) as first_day,
        max(batch_census.last_business_date) as last_day,
        nullif(count(pruned_run.gate_run_id), 0) as pruned_runs
    from {{ ledger }}.judgement
    inner join {{ ledger }}.batch_census
        on judgement.gate_run_id = batch_census.gate_run_id and judgement.batch_id = batch_census.batch_id
    left join {{ ledger }}.pruned_run on judgement.gate_run_id = pruned_run.gate_run_id
    where judgement.feed = {{ feed }}
    group by judgement.batch_id
    having max(batch_census.last_business_date) >= {{ first }} and min(batch_census.first_business_date) <= {{ last }}
),

versions as materialized (
    select
        greatest(spans.first_day, {{ first }}) as first_day,
        least(spans.last_day, {{ last }}) as last_day,
        concat_ws(
            '/',
            batch.gate_run_id,
            batch.judgement_id,
            spans.pruned_runs,
            (select max(publication_id) from {{ ledger }}.publication where feed = {{ feed }} and gate_run_id is null),
            (
                select max(publication_id) from {{ ledger }}.batch_publication
                where feed = {{ feed }} and batch_id = batch.batch_id
            ),
            (
                select max(withdrawal_id) from {{ ledger }}.withdrawal
                where feed = {{ feed }} and batch_id = batch.batch_id
            ),
            (
                select count(*) from {{ ledger }}.waiver_status
                where feed = {{ feed }} and batch_id = batch.batch_id and state <> 'active'
            ),
            (
                select max(failed_at) from {{ ledger }}.load_failure
                where feed = {{ feed }} and failed_at > batch.judged_at and batch_id = batch.batch_id
            ),
            case
                when batch.final_decision not in ('PUBLISH', 'ADOPT') and batch.may_wait then (
                    select count(*) from {{ ledger }}.census
                    where gate_run_id = batch.census_run_id and batch_id = batch.batch_id and delivery_deadline > now()
                )
            end
        ) as version
    from spans
    left join {{ ledger }}.batch_status as batch on batch.feed = {{ feed }} and spans.batch_id = batch.batch_id
)

select
    versions.first_day + later as business_date,
    md5(string_agg(versions.version, ',' order by versions.version)) as version
from versions
cross join lateral generate_series(0, versions.last_day - versions.first_day) as later
group by 1;
