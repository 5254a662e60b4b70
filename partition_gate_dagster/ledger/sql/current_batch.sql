-- The newest complete batch, and whether it stands in for a newer one that is due. No audit counts.
{% set newest_first %}last_business_date desc nulls last, due_at desc, declared_at desc, batch_id desc{% endset %}
with first_whole as (
    select distinct on (batch_publication.batch_id)
        batch_publication.batch_id,
        coalesce(batch_census.newest_at, batch_census.measured_at) as loaded_at
    from {{ ledger }}.batch_publication
    inner join {{ ledger }}.batch_census
        on
            batch_publication.gate_run_id = batch_census.gate_run_id
            and batch_publication.batch_id = batch_census.batch_id
    where batch_publication.feed = {{ feed }} and batch_publication.whole
    order by batch_publication.batch_id, batch_publication.publication_id
),

judged as (
    select distinct on (judgement.batch_id)
        judgement.batch_id,
        batch_census.first_business_date,
        batch_census.last_business_date,
        coalesce(batch_census.first_deadline, batch_census.first_business_date::timestamptz) as due_at,
        min(judgement.judged_at) over (partition by judgement.batch_id) as first_judged_at,
        exists(select from {{ ledger }}.retirement where judgement_id = judgement.judgement_id) as retired
    from {{ ledger }}.judgement
    inner join {{ ledger }}.gate_run on judgement.gate_run_id = gate_run.gate_run_id
    inner join {{ ledger }}.batch_census
        on judgement.gate_run_id = batch_census.gate_run_id and judgement.batch_id = batch_census.batch_id
    where judgement.feed = {{ feed }} and not gate_run.audit_only
    order by judgement.batch_id asc, judgement.judgement_id desc
),

declared as (
    select
        batch_id,
        min(first_business_date) as first_business_date,
        max(last_business_date) as last_business_date,
        min(due_at) as due_at,
        min(declared_at) as declared_at
    from {{ declared_batches }}()
    where batch_id is not null
    group by batch_id
),

known as materialized (
    select
        batch_id,
        least(declared.first_business_date, judged.first_business_date) as first_business_date,
        greatest(declared.last_business_date, judged.last_business_date) as last_business_date,
        coalesce(declared.due_at, judged.due_at) as due_at,
        least(declared.declared_at, judged.first_judged_at, now()) as declared_at,
        first_whole.loaded_at,
        judged.batch_id is not null as is_judged
    from (select * from judged where last_business_date is not null and not retired) as judged
    full join declared using (batch_id)
    left join first_whole using (batch_id)
),

-- Sort first, so that completeness is worked out only for the newest few.
batches as not materialized (
    select
        *,
        loaded_at is not null and (
            select bool_and(
                part.outcome = 'superseded'
                or (
                    part.published_state is not null
                    and (part.outcome = 'passed' or part.reasons || part.batch_reasons = '{}')
                )
            )
            from {{ ledger }}.partition_status as part
            where part.feed = {{ feed }} and part.batch_id = sorted.batch_id
        ) is true
        {% if settings.overlap == 'replace' %}
        -- A restatement of one tenant does not make a day complete whose other tenants never went out.
        and not exists (
            select
            from known as earlier
            where
                earlier.declared_at <= sorted.declared_at
                and earlier.first_business_date <= sorted.last_business_date
                and earlier.last_business_date >= sorted.first_business_date
                and (earlier.is_judged and (
                    select bool_and(part.outcome = 'superseded' or part.published_state is not null)
                    from {{ ledger }}.partition_status as part
                    where part.feed = {{ feed }} and part.batch_id = earlier.batch_id
                )) is not true
        )
        {% endif %}
            as complete
    from (select * from known order by {{ newest_first }} offset 0) as sorted
)

select
    batch_id,
    first_business_date,
    last_business_date,
    loaded_at,
    batch_id <> (select batch_id from batches where due_at <= now() or complete order by {{ newest_first }} limit 1)
    {% if settings.due_every %}
    -- An overdue manifest counts as a newer batch that is held.
    {% set newest %}(select max(declared_at) from known){% endset %}
    or {% include 'ledger/manifest_is_overdue.sql' %}
    {% endif %}
        as is_fallback
from (select * from batches where complete order by {{ newest_first }} limit 1) as chosen
