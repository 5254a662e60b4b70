{# The roster's query on Trino. It gives the lines that postgres__roster_lines does, step for step. #}
{% macro trino__roster_lines(
    roster, columns, zone, rate, first_date, last_date, rows_per_hour, rows_from, min_rows, weekdays, holidays,
    deadline, deadline_days_after, period, hours, days_after_monday, due_after
) %}
    {% set quoted = partition_gate.roster_literal %}
    {% set instant = partition_gate.trino_roster_instant %}
    {% set shift = "interval '" ~ (days_after_monday if period == 'week' else 0) ~ "' day" %}
    {% set now = 'cast(at_timezone(current_timestamp, ' ~ zone ~ ') as timestamp)' %}
    {% set first_day = 'cast(' ~ quoted(first_date) ~ ' as date)' %}
    {% set last_day = 'cast(' ~ (now if last_date in ('today', 'yesterday') else quoted(last_date)) ~ ' as date)' %}

    with steps as (
        select
            day,
            begins,
            date_add('{{ 'hour' if period == 'hour' else 'day' }}', 1, begins) as step_ends,
            date_trunc('{{ period }}', begins - {{ shift }}) + {{ shift }} as period_begins
        from unnest(sequence(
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
            cast(date_diff('minute', {{ instant('begins', zone) }}, {{ instant('step_ends', zone) }}) as decimal(12, 2)) / 60
                as hours
        from steps
    ),

    working as (
        select *
        from calendar
        where ends > {{ first_day }} and business_date <= {{ last_day }} and hours > 0
            and lower(date_format(day, '%a')) in ({{ quoted(weekdays) }})
        {% if last_date == 'yesterday' %}
            and ends <= {{ now }}
        {% elif last_date == 'today' %}
            and period_begins <= {{ now }}
        {% endif %}
        {% if hours is not none %}
            and hour(begins) in ({{ hours | join(', ') }})
        {% endif %}
        {% if holidays and holidays.identifier is undefined %}
            and day not in (select cast(listed as date) from unnest(array[{{ quoted(holidays) }}]) as holiday (listed))
        {% elif holidays %}
            and day not in (select cast(business_date as date) from {{ holidays }} where business_date is not null)
        {% endif %}
    ),

    active as (
        select distinct
            cast(roster.tenant_id as varchar) as tenant_id,
            working.*,
            cast({{ 'roster.' ~ adapter.quote(rate) if rate is string else quoted(rate) }} as decimal(24, 4)) as rate
        from {% if roster.identifier is undefined -%}
            unnest(array[{{ quoted(roster) }}]) as roster (tenant_id)
        {%- else -%}
            {{ roster }} as roster
        {%- endif %}
        cross join working
        where true
            {% if 'active_from' in columns %} and coalesce(cast(roster.active_from as date) <= working.day, true) {% endif %}
            {% if 'active_to' in columns %} and coalesce(cast(roster.active_to as date) >= working.day, true) {% endif %}
    ),

    owed as (
        select
            batch_id,
            tenant_id,
            business_date,
            ends,
            {{ 'max(rate)' if min_rows is not none else 'sum(rate)' if rows_per_hour is none else 'sum(rate * hours)' }}
                as row_count,
            {% if deadline is none %}
                ends as due
            {% else %}
                date_add('day', {{ deadline_days_after | int }} - 1, ends)
                    + (cast({{ quoted(deadline) }} as time) - time '00:00') as due
            {% endif %}
        from active
        group by batch_id, tenant_id, business_date, ends{{ ', rate' if period in ('hour', 'day') }}
    )

    select
        batch_id,
        tenant_id,
        business_date,
        {% if rows_from is none %}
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
        {% if deadline is none and due_after is none and min_rows is none %}
            cast(null as timestamp with time zone)
        {% else %}
            date_add('second', {{ partition_gate.trino_roster_seconds(due_after) }}, {{ instant('due', zone) }})
        {% endif %} as delivery_deadline
    from owed
    {% if rows_from is not none %}
        {% set key = 'batch_id, tenant_id, business_date' if period == 'hour' else 'tenant_id, business_date' %}
        left join (
            select {{ key }}, row_count, completed_at
            from (
                select *, row_number() over (
                    partition by {{ key }} order by completed_at desc nulls last, row_count desc nulls first
                ) as place
                from (
                    select
                        {{ 'cast(batch_id as varchar) as batch_id,' if period == 'hour' }}
                        cast(tenant_id as varchar) as tenant_id,
                        cast(business_date as date) as business_date,
                        cast(declared_row_count as decimal(24, 4)) as row_count,
                        cast(completed_at as timestamp(6) with time zone) as completed_at
                    from {{ rows_from }}
                )
            )
            where place = 1
        ) as counted using ({{ key }})
    {% endif %}
{% endmacro %}


{# When a local time first comes: by the offset of the day before, unless only that of the day after shows it. #}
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
