-- The start of a query. `batches` touch the scope and are not superseded; `open_findings` are all of theirs.
with newest as materialized (
    select * from {{ ledger }}.batch_status
    where feed = {{ feed.name }}
),

-- A finding on a superseded partition still counts for as long as it holds back another of its batch.
superseded as materialized (
    select batch_id
    from {{ ledger }}.partition_status
    where
        {{ feed.settings.overlap == 'replace' }}
        and feed = {{ feed.name }}
        and batch_id = any(array(
            select batch_id from newest
            where final_decision = 'UNKNOWN' or exists (
                select from {{ ledger }}.finding_status
                where gate_run_id = newest.census_run_id and batch_id = newest.batch_id and is_open
            )
        ))
    group by batch_id
    having
        bool_or(state = 'superseded')
        and bool_and(state = 'superseded' or (state not in ('held', 'waiting') and final_decision <> 'UNKNOWN'))
    except
    select batch_id from newest as batch
    where
        final_decision = 'REJECT_MANIFEST'
        and {% with feed = feed.name %}{% include 'gate/revised_away.sql' %}{% endwith %}

),

batches as materialized (
    select *
    from newest
    where
        batch_id is null
        or (
            batch_id not in (select batch_id from superseded)
            {% if scope.narrows %}
            -- A batch of which nothing is declared or has landed could be about any tenant and date.
            and (
                select bool_or(({% include 'reporting/in_scope.sql' %}) is true) from {{ ledger }}.census
                where gate_run_id = newest.census_run_id and batch_id = newest.batch_id
            ) is not false
            {% endif %}
        )
),

found as materialized (
    select
        finding.*,
        batches.may_wait,
        batches.manifest_revision,
        {{ ledger }}.partition_key(finding.tenant_id, finding.business_date) as partition_key
    from batches
    inner join {{ ledger }}.finding_status as finding
        on batches.census_run_id = finding.gate_run_id and batches.batch_id = finding.batch_id
    where finding.is_open

    union all

    select finding.*, false, null, ''
    from batches
    inner join {{ ledger }}.finding_status as finding on batches.gate_run_id = finding.gate_run_id
    where batches.batch_id is null and finding.batch_id is null
),

-- A waiver names the findings of the audit that it was given on. Later runs find the same under other ids.
waivers as materialized (
    select
        waived.batch_id,
        {{ ledger }}.partition_key(waived.tenant_id, waived.business_date) as partition_key,
        waived.reason,
        array_agg(
            jsonb_build_array(waiver.manifest_revision, waived.expected_row_count, waived.observed_row_count, waived.detail)
        ) filter (where waiver.state = 'active') as covers,
        max(waiver.waiver_id) filter (where waiver.state <> 'active') as ended_waiver_id
    from {{ ledger }}.waiver_status as waiver
    inner join {{ ledger }}.waived_finding on waiver.waiver_id = waived_finding.waiver_id
    inner join {{ ledger }}.finding as waived on waived_finding.finding_id = waived.finding_id
    where waiver.feed = {{ feed.name }} and waiver.batch_id = any(array(select distinct batch_id from found))
    group by waived.batch_id, waived.tenant_id, waived.business_date, waived.reason
),

-- PostgreSQL underestimates both sides. It cannot run a full join as a nested loop, so this is never quadratic.
matched as materialized (
    select
        found.*,
        waivers.ended_waiver_id,
        jsonb_build_array(found.manifest_revision, found.expected_row_count, found.observed_row_count, found.detail)
        = any(waivers.covers) as covered
    from found
    full join waivers using (batch_id, partition_key, reason)
),

dated as materialized (
    select
        *,
        case
            when partition_key = ''
                then (
                    select first_deadline from {{ ledger }}.batch_census
                    where gate_run_id = matched.gate_run_id and batch_id = matched.batch_id
                )
            else (
                select delivery_deadline from {{ ledger }}.census
                where
                    gate_run_id = matched.gate_run_id
                    and batch_id = matched.batch_id
                    and partition_key = matched.partition_key
            )
        end as delivery_deadline
    from matched
    where finding_id is not null
),

open_findings as (
    select
        *,
        (may_wait and delivery_deadline > now() and not published_before) is true as waiting,
        -- Do not alert on a deadline that passed after the run: the delivery may have arrived since.
        covered is not true and (overdue or (ended_waiver_id is not null and delivery_deadline <= now())) as alarming
    from dated
)
