{#
    On PostgreSQL, one row for each time zone of `tenants` and each local day, or each local hour if that is the period.
    It gives the `day`, when it `begins`, its length in `hours`, and its period's `batch_id`, `business_date` and `ends`.
#}
{% macro roster_calendar(options) %}
    {% set quoted = partition_gate.roster_literal %}
    {% set period, last_date = options.period, options.last_date %}
    {% set step = "interval '1 hour'" if period == 'hour' else "interval '1 day'" %}
    {% set shift = "interval '" ~ options.days_after_monday ~ " days'" %}
    {% set now = '(select ' ~ partition_gate.roster_clock(options) ~ '(now() at time zone zone_name) from zones)' %}
    {% set last_day = now ~ '::date' if last_date in ('today', 'yesterday') else quoted(last_date) ~ '::date' %}
    select
        to_char(periods.begins, '{{ 'YYYY-MM-DD"T"HH24' if period == 'hour' else 'YYYY-MM-DD' }}') as batch_id,
        periods.begins::date as business_date,
        periods.begins + interval '1 {{ period }}' as ends,
        steps.begins,
        steps.begins::date as day,
        zones.zone_name,
        lengths.hours
    from generate_series(
        date_trunc('{{ period }}', {{ quoted(options.first_date) }}::date - {{ shift }}) + {{ shift }},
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
    cross join zones
    cross join lateral (
        select extract(
            epoch from {{ partition_gate.roster_instant('steps.begins + ' ~ step, 'zones.zone_name') }}
            - {{ partition_gate.roster_instant('steps.begins', 'zones.zone_name') }}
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


{#
    The moment at which a local time first occurs. When the clocks go back PostgreSQL takes the second occurrence, so
    this also converts the second before.
#}
{% macro roster_instant(local_time, zone) -%}
    least(
        ({{ local_time }}) at time zone {{ zone }},
        ({{ local_time }} - interval '1 second') at time zone {{ zone }} + interval '1 second'
    )
{%- endmacro %}
