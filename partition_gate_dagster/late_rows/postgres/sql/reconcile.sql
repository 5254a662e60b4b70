-- No scratch table, so that it runs on a replica. Past the anti-join it reads the model once more, keeping only the
-- dates and loads of the missing rows, and not at all where nothing is missing.
with
{% include 'late_rows/postgres/missing.sql' %},

missing_by_date as materialized (
    select
        date,
        count(*) as missing_rows,
        count(*) filter (where not ({{ pair.aliases }}) is not null) as null_keys,
        min(event_at) as first_event_at,
        max(event_at) as last_event_at,
        min(loaded_at) as first_loaded_at,
        max(loaded_at) as last_loaded_at
    from missing
    group by 1
),

summary as materialized (
    select
        coalesce(sum(missing_rows), 0)::bigint as missing_rows,
        coalesce(sum(null_keys), 0)::bigint as null_keys,
        min(first_event_at) as first_event_at,
        max(last_event_at) as last_event_at,
        min(first_loaded_at) as first_loaded_at,
        max(last_loaded_at) as last_loaded_at,
        -- Early, because where clocks repeat midnight, a date casts to the second one.
        min(date)::timestamptz - interval '3 hours' as dates_begin,
        (max(date) + 1)::timestamptz as dates_end
    from missing_by_date
),

-- The model's rows with their times, which the raw table supplies where the model does not keep them.
kept (event_at, loaded_at) as not materialized (
    {% if pair.model_event_time and pair.model_loaded_at %}
    select {{ pair.model_event_time }}::timestamptz, {{ pair.model_loaded_at }}::timestamptz from {{ pair.model }}
    {% else %}
    select event_at, loaded_at from delivered where exists (select from held where {{ pair.same_key }})
    {% endif %}
),

-- What the model has of those dates, and of each load that could have hidden a missing row.
loads as materialized (
    select event_at::date as date, loaded_at, max(event_at) as event_at, count(*) as model_rows
    from kept
    where exists (select from missing) and (
        event_at >= (select dates_begin from summary)
        and (event_at <= (select dates_end from summary) or loaded_at < (select last_loaded_at from summary))
        or event_at is null
    )
    group by 1, 2
),

model_by_date (date, model_rows) as (
    {% if pair.model_event_time and pair.model_loaded_at %}
    select date, sum(model_rows) from loads group by date
    {% elif pair.model_event_time %}
    select {{ pair.model_event_time }}::timestamptz::date, count(*) from {{ pair.model }} group by 1
    {% else %}
    -- The model has no dates. The caller works out its counts from the raw table's.
    select null::date, null::bigint where false
    {% endif %}
),

-- Arrays are equal where both hold NULL, so rows with no event time have a line too.
by_date as (
    select missing_by_date.date, coalesce(model_rows, 0) as model_rows, missing_rows
    from missing_by_date
    left join model_by_date on array[missing_by_date.date] = array[model_by_date.date]
),

-- The latest event that the model held after each load, as arrays that a missing row is looked up in by bisection.
-- A mark holds from a microsecond after its load: the model did not yet have what was loaded together with a row.
watermarks as materialized (
    select
        array_agg(loaded_at + interval '1 microsecond' order by loaded_at) as since,
        array_agg(mark order by loaded_at) as marks
    from (
        select loaded_at, max(max(event_at)) over (order by loaded_at) as mark
        from loads
        where loaded_at is not null and event_at is not null
        group by loaded_at
    ) as running
),

arrivals as (
    select
        event_at,
        loaded_at,
        event_at <= (select marks from watermarks)[width_bucket(loaded_at, (select since from watermarks))] as is_behind
    from missing
    offset 0
),

causes as (
    select
        count(*) filter (where is_behind) as behind_watermark,
        count(*) filter (
            where is_behind is not true and loaded_at > (select coalesce(max(loaded_at), '-infinity') from kept)
        ) as after_last_run,
        percentile_disc(array[0, 0.5, 0.9, 0.99, 1]) within group (order by date_part('epoch', loaded_at - event_at))
            filter (where isfinite(loaded_at) and isfinite(event_at)) as lateness
    from arrivals
)

select
    summary.missing_rows,
    summary.null_keys,
    causes.*,
    array[dates_begin, dates_end]::text[] as span,
    -- As JSON, because Python has no infinite time.
    to_json(array[first_event_at, last_event_at]) as event_time,
    to_json(array[first_loaded_at, last_loaded_at]) as load_time,
    (select coalesce(json_agg(by_date order by date), '[]') from by_date) as by_date,
    (
        select coalesce(json_agg(key order by key), '[]')
        from (select array[{{ pair.aliases_as_text }}] as key from missing limit {{ samples }}) as sample
    ) as sample_keys
from summary
cross join causes;
