{#
    The body of a manifest model for a producer that sends no counts: each active tenant in each period of a calendar,
    one batch a period. docs/how-to/roster.md describes the arguments.
#}
{% macro roster_manifest(
    roster, first_date, last_date='yesterday', rows_per_day=none, rows_per_hour=none, rows_from=none,
    weekdays=none, holidays=none, deadline=none, deadline_days_after=1,
    min_rows=none, period='day', hours=none, week_starts='mon', due_after=none
) %}
    {% if not execute %}{{ return('select 1') }}{% endif %}
    {% set quoted = partition_gate.roster_literal %}
    {% set week = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'] %}
    {% set counts = [min_rows, rows_per_day, rows_per_hour, rows_from] | reject('none') | list %}
    {% for is_wrong, problem in [
        (counts | length != 1, 'Give exactly one of rows_per_day, rows_per_hour, rows_from and min_rows.'),
        (period not in ['hour', 'day', 'week', 'month'], 'period must be hour, day, week or month.'),
        (weekdays is not none and (not weekdays or weekdays | reject('in', week) | list),
            'weekdays must be a list of some of ' ~ week),
        (week_starts not in week, 'week_starts must be one of ' ~ week),
        (hours is not none and (period != 'hour' or not hours or hours | reject('in', range(24)) | list),
            "hours goes with period='hour', and is a list of some of 0 to 23."),
        (period == 'hour' and (rows_per_day is not none or deadline is not none),
            "With period='hour', give rows_per_hour in place of rows_per_day, and due_after in place of deadline."),
        (deadline is not none and due_after is not none, 'Give deadline or due_after, not both.'),
    ] if is_wrong %}
        {{ exceptions.raise_compiler_error(problem) }}
    {% endfor %}
    {% set zone = quoted(partition_gate.roster_timezone(rows_from, min_rows, period)) %}
    {% set columns = [] if roster.identifier is undefined
        else adapter.get_columns_in_relation(roster) | map(attribute='name') | list %}
    {% set rate = counts[0] if rows_from is none else 0 %}
    {{ adapter.dispatch('roster_lines', 'partition_gate')(
        roster, columns, zone, rate, first_date, last_date, rows_per_hour, rows_from, min_rows, weekdays or week, holidays,
        deadline, deadline_days_after, period, hours, week.index(week_starts), due_after
    ) }}
{% endmacro %}


{% macro postgres__roster_lines(
    roster, columns, zone, rate, first_date, last_date, rows_per_hour, rows_from, min_rows, weekdays, holidays,
    deadline, deadline_days_after, period, hours, days_after_monday, due_after
) %}
    {% set quoted = partition_gate.roster_literal %}

    with calendar as (
        {{ partition_gate.roster_calendar(zone, period, first_date, last_date, days_after_monday) }}
    ),

    working as (
        select *
        from calendar
        where to_char(day, 'dy') in ({{ quoted(weekdays) }})
        {% if hours is not none %}
            and extract(hour from begins) in ({{ hours | join(', ') }})
        {% endif %}
        {% if holidays and holidays.identifier is undefined %}
            and day not in ({{ quoted(holidays) }})
        {% elif holidays %}
            and not exists (select from {{ holidays }} as holiday where holiday.business_date::date = calendar.day)
        {% endif %}
    ),

    active as (
        select distinct
            roster.tenant_id::text as tenant_id,
            working.*,
            {{ 'roster.' ~ adapter.quote(rate) if rate is string else quoted(rate) }}::numeric as rate
        from {% if roster.identifier is undefined -%}
            unnest(array[{{ quoted(roster) }}]) as roster (tenant_id)
        {%- else -%}
            {{ roster }} as roster
        {%- endif %}
        cross join working
        where true
            {% if 'active_from' in columns %} and (roster.active_from::date <= working.day) is not false {% endif %}
            {% if 'active_to' in columns %} and (roster.active_to::date >= working.day) is not false {% endif %}
    ),

    owed as (
        select
            batch_id,
            tenant_id,
            business_date,
            ends,
            {{ 'max(rate)' if min_rows is not none else 'sum(rate)' if rows_per_hour is none
                else 'trim_scale(sum(rate * hours))' }} as row_count
        from active
        {# Two rates for one day stay two lines, which the gate refuses. #}
        group by batch_id, tenant_id, business_date, ends{{ ', rate' if period in ('hour', 'day') }}
    )

    select
        batch_id,
        tenant_id,
        business_date,
        {% if rows_from is none %}
            row_count as expected_row_count,
        {% else %}
            {# Until its completion says how many, a tenant owes a row. With no completion it cannot pass. #}
            coalesce(counted.row_count, 1) as expected_row_count,
            {# The counts arrive one by one, so each state of them is a revision. #}
            'counts-' || left(md5(coalesce(sum(hashtextextended(tenant_id || ' ' || counted.row_count, 0))
                over (partition by batch_id, business_date), 0)::text), 12) as manifest_revision,
            max(counted.completed_at) over (partition by batch_id, business_date) as manifest_created_at,
        {% endif %}
        {% if deadline is none %}
            {# A minimum cannot show that a delivery has ended, so it always has a deadline. #}
            {{ partition_gate.roster_instant('ends', zone) }}
                + {{ quoted('0' if due_after is none and min_rows is not none else due_after) }}::interval
        {% else %}
            (ends::date - 1 + {{ quoted(deadline_days_after) }}::int + {{ quoted(deadline) }}::time) at time zone {{ zone }}
        {% endif %} as delivery_deadline
    from owed
    {% if rows_from is not none %}
        {% set key = 'batch_id, tenant_id, business_date' if period == 'hour' else 'tenant_id, business_date' %}
        left join (
            select distinct on ({{ key }})
                {{ 'batch_id::text as batch_id,' if period == 'hour' }}
                tenant_id::text as tenant_id,
                business_date::date as business_date,
                declared_row_count::numeric as row_count,
                completed_at::timestamptz as completed_at
            from {{ rows_from }}
            order by {{ key }}, completed_at desc nulls last, row_count desc
        ) as counted using ({{ key }})
    {% endif %}
{% endmacro %}
