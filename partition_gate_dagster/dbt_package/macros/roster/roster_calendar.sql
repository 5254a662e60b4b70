{#
    One row for each local day, or each local hour where that is the period: its `day`, when it `begins`, its length
    in `hours`, and its period's `batch_id`, `business_date` and local time of ending, `ends`.
#}
{% macro roster_calendar(zone, period, first_date, last_date, days_after_monday) %}
    {% set quoted = partition_gate.roster_literal %}
    {% set step = "interval '1 hour'" if period == 'hour' else "interval '1 day'" %}
    {% set shift = "interval '" ~ (days_after_monday if period == 'week' else 0) ~ " days'" %}
    {% set now = '(now() at time zone ' ~ zone ~ ')' %}
    {% set last_day = now ~ '::date' if last_date in ('today', 'yesterday') else quoted(last_date) ~ '::date' %}
    select
        to_char(periods.begins, '{{ 'YYYY-MM-DD"T"HH24' if period == 'hour' else 'YYYY-MM-DD' }}') as batch_id,
        periods.begins::date as business_date,
        periods.begins + interval '1 {{ period }}' as ends,
        steps.begins,
        steps.begins::date as day,
        lengths.hours
    from generate_series(
        date_trunc('{{ period }}', {{ quoted(first_date) }}::date - {{ shift }}) + {{ shift }},
        {{ last_day }} + interval '23 hours',
        interval '1 {{ period }}'
    ) as periods (begins)
    {% if period in ('hour', 'day') %}
        cross join lateral (select periods.begins) as steps (begins)
    {% else %}
        cross join generate_series(
            periods.begins, periods.begins + interval '1 {{ period }}' - {{ step }}, {{ step }}
        ) as steps (begins)
    {% endif %}
    cross join lateral (
        select extract(
            epoch from {{ partition_gate.roster_instant('steps.begins + ' ~ step, zone) }}
            - {{ partition_gate.roster_instant('steps.begins', zone) }}
        ) / 3600
    ) as lengths (hours)
    {# The hour that the clocks skip is not owed. #}
    where lengths.hours > 0
    {% if last_date == 'yesterday' %}
        and periods.begins + interval '1 {{ period }}' <= {{ now }}
    {% elif last_date == 'today' %}
        and periods.begins <= {{ now }}
    {% endif %}
{% endmacro %}


{# When a local time first comes. Where it comes twice PostgreSQL takes the second, so ask about the moment before. #}
{% macro roster_instant(local_time, zone) -%}
    least(
        ({{ local_time }}) at time zone {{ zone }},
        ({{ local_time }} - interval '1 second') at time zone {{ zone }} + interval '1 second'
    )
{%- endmacro %}
