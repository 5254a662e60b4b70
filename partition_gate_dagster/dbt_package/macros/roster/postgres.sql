{# The roster's query on PostgreSQL. #}
{% macro postgres__partition_gate_roster_lines(options) %}
    {% set quoted = partition_gate.roster_literal %}

    with {{ partition_gate.roster_tenants(options, 'numeric') }},

    calendar as (
        {{ partition_gate.roster_calendar(options) }}
    ),

    working as (
        select *
        from calendar
        where to_char(day, 'dy') in ({{ quoted(options.weekdays) }})
        {% if options.hours is not none %}
            and extract(hour from begins) in ({{ options.hours | join(', ') }})
        {% endif %}
    ),

    active as (
        {{ partition_gate.roster_active(options) }}
    ),

    owed as (
        select
            batch_id,
            tenant_id::text as tenant_id,
            business_date,
            ends,
            zone_name,
            bool_and(is_holiday) as is_holiday,
            {{ 'max(rate)' if options.min_rows is not none else 'sum(rate)' if options.rows_per_hour is none
                else 'trim_scale(sum(rate * hours))' }} as row_count
        from active
        {# A tenant that is listed twice with different counts gets two lines, which the gate refuses. #}
        group by batch_id, tenant_id, business_date, ends, zone_name{{ ', rate' if options.period in ('hour', 'day') }}
    )

    select
        batch_id,
        tenant_id,
        business_date,
        {% if options.rows_from is none %}
            row_count as expected_row_count,
        {% else %}
            {# A tenant owes one row until its completion gives the count. It cannot pass with no completion. #}
            coalesce(counted.row_count, 1) as expected_row_count,
            {# The counts arrive one by one, and each new count makes a new revision. #}
            'counts-' || left(md5(coalesce(sum(hashtextextended(tenant_id || ' ' || counted.row_count, 0))
                over (partition by batch_id, business_date), 0)::text), 12) as manifest_revision,
            max(counted.completed_at) over (partition by batch_id, business_date) as manifest_created_at,
        {% endif %}
        {# With min_rows, only a holiday has no deadline. That is how the gate tells it from a day that may be empty. #}
        case when not is_holiday then {% if options.deadline is none %}
            {{ partition_gate.roster_instant('ends', 'zone_name') }}
                + {{ quoted(options.due_after) }}::interval
        {% else %}
            (ends::date - 1 + {{ quoted(options.deadline_days_after) }}::int + {{ quoted(options.deadline) }}::time)
                at time zone zone_name
        {% endif %} end as delivery_deadline
    from owed
    {% if options.rows_from is not none %}
        {% set key = 'batch_id, tenant_id, business_date' if options.period == 'hour' else 'tenant_id, business_date' %}
        left join (
            select distinct on ({{ key }})
                {{ 'batch_id::text as batch_id,' if options.period == 'hour' }}
                tenant_id::text as tenant_id,
                business_date::date as business_date,
                declared_row_count::numeric as row_count,
                completed_at::timestamptz as completed_at
            from {{ options.rows_from }}
            order by {{ key }}, completed_at desc nulls last, row_count desc
        ) as counted using ({{ key }})
    {% endif %}
{% endmacro %}
