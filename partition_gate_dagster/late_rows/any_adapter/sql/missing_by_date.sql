-- A line for each event date that lacks a row. Dates and times are text, which no client converts.
with
{% include 'late_rows/any_adapter/missing.sql' %},

-- The model's rows with their times, which the raw table supplies where the model does not keep them.
kept as (
    {% if pair.model_event_time and pair.model_loaded_at %}
    select {{ pair.model_event_time }} as event_at, {{ pair.model_loaded_at }} as loaded_at from {{ pair.model }}
    {% else %}
    select event_at, loaded_at from delivered where exists (select 1 from held where {{ pair.same_key }})
    {% endif %}
),

arrivals as (
    select event_at, loaded_at, 0 as is_kept, case when {{ pair.has_null }} then 1 else 0 end as has_null from missing
    union all
    select max(event_at), loaded_at, 1, 0 from kept where loaded_at is not null group by loaded_at
),

-- A missing row sorts before the rows that were loaded with it, since the model did not have those yet.
timeline as (
    select
        arrivals.*,
        max(case when is_kept = 1 then event_at end) over (
            order by loaded_at nulls first, is_kept rows between unbounded preceding and current row
        ) as watermark,
        max(case when is_kept = 1 then loaded_at end) over () as newest_load
    from arrivals
),

causes as (
    select
        event_at,
        loaded_at,
        has_null,
        cast(event_at as date) as event_day,
        {{ pair.lateness }} as lateness,
        case
            when event_at <= watermark then 'behind'
            when loaded_at > newest_load or (loaded_at is not null and newest_load is null) then 'after'
        end as cause
    from timeline
    where is_kept = 0
),

by_lateness as (
    select causes.*, row_number() over (order by lateness nulls last) as place, count(lateness) over () as places
    from causes
)

select
    {{ pair.as_text('event_day') }} as event_date,
    {% for percent in percents %}
    min(case when 100 * place >= {{ percent }} * places then lateness end) as late_{{ percent }},
    {% endfor %}
    {{ pair.as_text('min(event_at)') }} as first_event_at,
    {{ pair.as_text('max(event_at)') }} as last_event_at,
    {{ pair.as_text('min(loaded_at)') }} as first_loaded_at,
    {{ pair.as_text('max(loaded_at)') }} as last_loaded_at,
    count(*) as missing_rows,
    sum(has_null) as null_keys,
    count(case when cause = 'behind' then 1 end) as behind_watermark,
    count(case when cause = 'after' then 1 end) as after_last_run
from by_lateness
group by event_day
