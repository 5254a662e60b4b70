{# The roster's query on Trino. It gives the same lines as postgres.sql, in the same steps. #}
{% macro trino__partition_gate_roster_lines(options) %}
    {% set quoted = partition_gate.roster_literal %}
    {% set instant = partition_gate.trino_roster_instant %}
    {% set period, last_date = options.period, options.last_date %}
    {% set shift = "interval '" ~ options.days_after_monday ~ "' day" %}
    {% set first_day = 'cast(' ~ quoted(options.first_date) ~ ' as date)' %}
    {% set last = 'local_now' if last_date in ('today', 'yesterday') else quoted(last_date) %}
    {% set last_day = 'cast(' ~ last ~ ' as date)' %}

    with {{ partition_gate.roster_tenants(options, 'decimal(24, 4)') }},

    present as (
        select {{ partition_gate.roster_clock(options) }}(cast(at_timezone(current_timestamp, zone_name) as timestamp))
            as local_now
        from zones
    ),

    steps as (
        select
            day,
            begins,
            local_now,
            date_add('{{ 'hour' if period == 'hour' else 'day' }}', 1, begins) as step_ends,
            date_trunc('{{ period }}', begins - {{ shift }}) + {{ shift }} as period_begins
        from present
        cross join unnest(sequence(
            {{ first_day }} - interval '31' day, greatest({{ first_day }}, {{ last_day }}) + interval '31' day
        )) as days (day)
        cross join unnest(sequence(0, {{ 23 if period == 'hour' else 0 }})) as clock (hour)
        cross join lateral (select date_add('hour', hour, cast(day as timestamp)) as begins)
    ),

    calendar as (
        select
            date_format(period_begins, '{{ '%Y-%m-%dT%H' if period == 'hour' else '%Y-%m-%d' }}') as batch_id,
            cast(period_begins as date) as business_date,
            date_add('{{ period }}', 1, period_begins) as ends,
            period_begins,
            begins,
            day,
            local_now,
            zone_name,
            cast(
                date_diff('minute', {{ instant('begins', 'zone_name') }}, {{ instant('step_ends', 'zone_name') }})
                as decimal(12, 2)
            ) / 60 as hours
        from steps
        cross join zones
    ),

    working as (
        select *
        from calendar
        where ends > {{ first_day }} and business_date <= {{ last_day }} and hours > 0
            and lower(date_format(day, '%a')) in ({{ quoted(options.weekdays) }})
        {% if last_date == 'yesterday' %}
            and ends <= local_now
        {% elif last_date == 'today' %}
            and period_begins <= local_now
        {% endif %}
        {% if options.hours is not none %}
            and hour(begins) in ({{ options.hours | join(', ') }})
        {% endif %}
    ),

    active as (
        {{ partition_gate.roster_active(options) }}
    ),

    owed as (
        select
            batch_id,
            tenant_id,
            business_date,
            ends,
            zone_name,
            bool_and(is_holiday) as is_holiday,
            {{ 'max(rate)' if options.min_rows is not none else 'sum(rate)' if options.rows_per_hour is none
                else 'sum(rate * hours)' }} as row_count,
            {% if options.deadline is none %}
                ends as due
            {% else %}
                date_add('day', {{ options.deadline_days_after | int }} - 1, ends)
                    + (cast({{ quoted(options.deadline) }} as time) - time '00:00') as due
            {% endif %}
        from active
        group by batch_id, tenant_id, business_date, ends, zone_name{{ ', rate' if options.period in ('hour', 'day') }}
    )

    select
        batch_id,
        tenant_id,
        business_date,
        {% if options.rows_from is none %}
            row_count as expected_row_count,
        {% else %}
            coalesce(counted.row_count, 1) as expected_row_count,
            'counts-' || lower(to_hex(coalesce(
                checksum(tenant_id || ' ' || coalesce(cast(counted.row_count as varchar), ''))
                    over (partition by batch_id, business_date),
                X'00'
            ))) as manifest_revision,
            max(counted.completed_at) over (partition by batch_id, business_date) as manifest_created_at,
        {% endif %}
        {% if options.deadline is none and options.due_after is none %}
            cast(null as timestamp with time zone)
        {% else %}
            if(not is_holiday, date_add(
                'second', {{ partition_gate.trino_roster_seconds(options.due_after) }}, {{ instant('due', 'zone_name') }}
            ))
        {% endif %} as delivery_deadline
    from owed
    {% if options.rows_from is not none %}
        {% set key = 'batch_id, tenant_id, business_date' if options.period == 'hour' else 'tenant_id, business_date' %}
        left join (
            select {{ key }}, row_count, completed_at
            from (
                select *, row_number() over (
                    partition by {{ key }} order by completed_at desc nulls last, row_count desc nulls first
                ) as place
                from (
                    select
                        {{ 'cast(batch_id as varchar) as batch_id,' if options.period == 'hour' }}
                        cast(tenant_id as varchar) as tenant_id,
                        cast(business_date as date) as business_date,
                        cast(declared_row_count as decimal(24, 4)) as row_count,
                        cast(completed_at as timestamp(6) with time zone) as completed_at
                    from {{ options.rows_from }}
                )
            )
            where place = 1
        ) as counted using ({{ key }})
    {% endif %}
{% endmacro %}


{# When a local time first occurs. It uses the UTC offset of the day before, unless only the day after's fits. #}
{% macro trino_roster_instant(local_time, zone) -%}
    {%- set before = "with_timezone(" ~ local_time ~ " - interval '24' hour, " ~ zone ~ ") + interval '24' hour" -%}
    {%- set after = "with_timezone(" ~ local_time ~ " + interval '24' hour, " ~ zone ~ ") - interval '24' hour" -%}
    if(
        cast({{ before }} as timestamp) <> {{ local_time }} and cast({{ after }} as timestamp) = {{ local_time }},
        {{ after }},
        {{ before }}
    )
{%- endmacro %}


{% macro trino_roster_seconds(interval) -%}
    {%- set part = '(\\d+)\\s*(s|sec|second|m|min|minute|h|hr|hour|d|day)s?\\b\\s*' -%}
    {%- if interval and not modules.re.fullmatch('0|(?:' ~ part ~ ')+', interval | string | trim) -%}
        {{ exceptions.raise_compiler_error("On Trino, write due_after in whole units, such as '1 hour 15 minutes'.") }}
    {%- endif -%}
    {%- for number, unit in modules.re.findall(part, interval | string) -%}
        {{ number | int * {'s': 1, 'm': 60, 'h': 3600, 'd': 86400}[unit[0]] }} + {% endfor -%}
    0
{%- endmacro %}
