-- The start of a query. `marked` has each batch's partitions in scope, with the position of their `Mark`.
with marked as (
    select
        *,
        array_position(
            {{ marks }}::text[],
            case
                when state <> 'held' then state
                when final_decision = 'UNKNOWN' then 'unknown'
                when outcome = 'failed' and cardinality(reasons) > 0 then 'failed'
                else 'held'
            end
        ) - 1 as mark,
        -- Python's ordinal of the date, where it has one.
        case when business_date between '0001-01-01' and '9999-12-31' then business_date - '0001-01-01'::date + 1 end
            as day,
        -- A completion with no rows behind it is not an arrival.
        case
            when observed_row_count > 0 then newest_loaded_at
            when expected_row_count = 0 then completed_at
        end as arrived_at
    from {{ ledger }}.partition_status
    where
        feed = {{ feed }}
        and {% include 'reporting/in_scope.sql' %}
        {% if scope.narrows %}
        -- Skip passed batches outside the dates. A refused batch may still publish dates that its census lacks.
        and batch_id = any(array(
            select batch_id from {{ ledger }}.batch_status as batch
            where
                feed = {{ feed }}
                and (final_decision not in ('PUBLISH', 'ADOPT') or audit_only or exists (
                    select from {{ ledger }}.batch_census
                    where
                        gate_run_id = batch.census_run_id
                        and batch_id = batch.batch_id
                        and (last_business_date < {{ scope.first }} or first_business_date > {{ scope.last }}) is not true
                ))
        ))
        {% endif %}
)
