-- The run's partitions, and those of other batches from which their usual sizes are estimated.
with in_run as (
    select * from gate_partitions
    where tenant_id is not null and business_date between '0100-01-01' and '9000-01-01'
),

-- A waiver says that a tenant has shrunk for as long as it is not revoked, even after it has expired.
waived as (
    select distinct finding.tenant_id, finding.business_date
    from {{ ledger }}.waiver_status as waiver
    inner join {{ ledger }}.waived_finding on waiver.waiver_id = waived_finding.waiver_id
    inner join {{ ledger }}.finding on waived_finding.finding_id = finding.finding_id
    where
        waiver.feed = {{ feed }}
        and waiver.state <> 'revoked'
        and finding.reason = 'LOW_VOLUME'
        and finding.business_date >= (select min(business_date) - 7 * {{ weeks }} from in_run)
),

same_weekdays as (
    select distinct dates.business_date - 7 * weeks_ago as business_date
    from (select distinct business_date from in_run) as dates
    cross join generate_series(0, {{ weeks }}) as weeks_ago
),

-- Any day can show that a tenant has grown back.
since_waivers as (
    select min(business_date) - 7 * {{ weeks }} as first_date, (select max(business_date) from in_run) as last_date
    from waived
),

other_batches as (
    select batch.batch_id
    from {{ ledger }}.batch_status as batch
    inner join {{ ledger }}.batch_census as measured
        on batch.census_run_id = measured.gate_run_id and batch.batch_id = measured.batch_id
    cross join since_waivers
    where
        batch.feed = {{ feed }}
        and batch.batch_id <> all({{ batch_ids }}::text[])
        and (
            (measured.last_business_date >= first_date and measured.first_business_date <= last_date)
            or exists (
                select from same_weekdays
                where same_weekdays.business_date between measured.first_business_date and measured.last_business_date
            )
        )
),

shares as (
    select
        batch_id,
        partition_key,
        tenant_id,
        business_date,
        greatest(observed_row_count, published_row_count) as row_count,
        true as is_in_run,
        -- Once rows have passed, it is ROWS_REMOVED that watches their number.
        passes_inexactly and expected_row_count > 0 and not completion_states_landed_count
        and (state = 'waived' or published_row_count = 0) is not false as checked,
        (expected_row_count = 0) is true as atypical
    from in_run
    union all
    select
        batch_id,
        partition_key,
        tenant_id,
        business_date,
        greatest(observed_row_count, published_row_count, 0),
        false,
        false,
        (expected_row_count = 0) is true or 'LOW_VOLUME' = any(reasons)
    from {{ ledger }}.partition_status
    where
        feed = {{ feed }}
        and batch_id = any(array(select batch_id from other_batches))
        and outcome <> 'superseded'
        and tenant_id in (select tenant_id from in_run)
        and (business_date in (select business_date from same_weekdays) or tenant_id in (select tenant_id from waived))
)

select
    *,
    (tenant_id, business_date) in (select * from waived) as waived
from shares
where business_date is not null;
