-- The manifest is read too, or a batch that the gate has not run on yet would leave yesterday's as the newest.
-- A function finds the table by name when it is called, so a loader can still drop or swap it.
create or replace function {{ declared_batches }}()
returns table (
    batch_id text, first_business_date date, last_business_date date, due_at timestamptz, declared_at timestamptz
)
language sql stable security definer
set search_path = pg_catalog, pg_temp
set timezone = {{ settings.timezone }}
set datestyle = 'ISO, YMD'
as {{ declared_batches_query }};

create or replace view {{ view }} as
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
    select
        batch.batch_id,
        batch_census.first_business_date,
        batch_census.last_business_date,
        coalesce(batch_census.first_deadline, batch_census.first_business_date::timestamptz) as due_at,
        (
            select min(judgement.judged_at) from {{ ledger }}.judgement
            where judgement.feed = batch.feed and judgement.batch_id = batch.batch_id
        ) as first_judged_at,
        first_whole.loaded_at,
        first_whole.batch_id is not null and not exists (
            select from {{ ledger }}.finding_status as finding
            where finding.gate_run_id = batch.census_run_id and finding.batch_id = batch.batch_id and finding.is_open
        ) as complete
    from {{ ledger }}.batch_status as batch
    inner join {{ ledger }}.batch_census
        on batch.census_run_id = batch_census.gate_run_id and batch.batch_id = batch_census.batch_id
    left join first_whole on batch.batch_id = first_whole.batch_id
    where batch.feed = {{ feed }} and batch_census.last_business_date is not null
),

known as (
    select
        batch_id,
        coalesce(declared.first_business_date, judged.first_business_date) as first_business_date,
        coalesce(declared.last_business_date, judged.last_business_date) as last_business_date,
        coalesce(declared.due_at, judged.due_at) as due_at,
        least(declared.declared_at, judged.first_judged_at, now()) as declared_at,
        judged.loaded_at,
        coalesce(judged.complete, false) as complete
    from judged
    full join {{ declared_batches }}() as declared using (batch_id)
),

batches as (
    select
        batch_id,
        first_business_date,
        last_business_date,
        due_at,
        declared_at,
        loaded_at,
        complete
        {% if settings.overlap == 'replace' %}
        -- A restatement of one tenant does not make a day complete whose other tenants never went out.
        and not exists (
            select
            from known as earlier
            where
                not earlier.complete
                and earlier.declared_at <= known.declared_at
                and earlier.first_business_date <= known.last_business_date
                and earlier.last_business_date >= known.first_business_date
                and (
                    select bool_and(part.state = 'superseded' or part.published_at is not null)
                    from {{ ledger }}.partition_status as part
                    where part.feed = {{ feed }} and part.batch_id = earlier.batch_id
                ) is not true
        )
        {% endif %}
            as complete
    from known
),

due as (
    select
        *,
        row_number() over (order by last_business_date desc nulls last, due_at desc, declared_at desc, batch_id desc) > 1
        {% if settings.due_every %}
        -- A manifest that is overdue stands for a newer batch, which is held.
        or (select max(declared_at) from batches) < now() - {{ settings.due_every }}
        {% endif %}
            as is_fallback
    from batches
    where complete or due_at <= now()
),

chosen as (
    select *
    from due
    where complete
    order by last_business_date desc, due_at desc, declared_at desc, batch_id desc
    limit 1
)

select
    chosen.batch_id as _current_batch_id,
    now() - chosen.loaded_at as _batch_age,
    chosen.is_fallback as _is_fallback,
    {% for column in columns %}
    published.{{ column.name | identifier }}{% if not loop.last %},{% endif %}

    {% endfor %}
from chosen
inner join {{ published }} as published
    on
        published._gate_business_date between chosen.first_business_date and chosen.last_business_date
        {% if settings.overlap != 'replace' %}
        -- A restatement replaces part of a day, so under `replace` the day is given whole, as it now stands.
        and chosen.batch_id = published._gate_batch_id
        {% endif %}
where
    not chosen.is_fallback
    {% if settings.fallback %}
    or now() - chosen.loaded_at <= {{ settings.fallback }}
    {% endif %};
