-- The raw table's keys and the model's rows on each date from the first of `dates` to the last.
-- `undated` adds the rows with no event time.
with
{% include 'late_rows/any_adapter/sides.sql' %},

raw_keys as (select distinct cast(event_at as date) as event_day, {{ pair.aliases }} from delivered),

both_sides as (
    select event_day, 1 as is_raw from raw_keys
    {% if pair.model_event_time %}
    union all
    select cast({{ pair.model_event_time }} as date), 0 from {{ pair.model }}
    {% endif %}
)

select {{ pair.as_text('event_day') }} as event_date, sum(is_raw) as raw_rows, sum(1 - is_raw) as model_rows
from both_sides
where ({{ undated }} and event_day is null)
{% if dates %}
    or event_day between cast({{ dates[0] }} as date) and cast({{ dates[-1] }} as date)
{% endif %}
group by event_day
