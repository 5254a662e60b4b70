{# The steps of the roster's query that are the same on every warehouse. #}

{# The CTEs `tenants`, `zones` and, if there are any, `holidays`. A holiday with no tenant is every tenant's. #}
{% macro roster_tenants(options, number_type) %}
    {% set quoted = partition_gate.roster_literal %}
    {% set roster, holidays, rate = options.roster, options.holidays, options.rate %}
    tenants as (
        select
            cast(roster.tenant_id as varchar) as tenant_id,
            {% for name in ('active_from', 'active_to') %}
                cast({{ 'roster.' ~ name if name in options.roster_columns else 'null' }} as date) as {{ name }},
            {% endfor %}
            {% if options.zone_column is none %}
                cast({{ quoted(options.feed_zone) }} as varchar) as zone_name,
            {% else %}
                coalesce(cast(roster.{{ adapter.quote(options.zone_column) }} as varchar), {{ quoted(options.feed_zone) }})
                    as zone_name,
            {% endif %}
            cast({{ 'roster.' ~ adapter.quote(rate) if rate is string else quoted(rate) }} as {{ number_type }}) as rate
        {% if roster.identifier is undefined %}
            from unnest(array[{{ quoted(roster) }}]) as roster (tenant_id)
        {% else %}
            from {{ roster }} as roster
        {% endif %}
    ),

    {% if holidays %}
        holidays as (
            select
                cast({{ 'tenant_id' if 'tenant_id' in options.holiday_columns else 'null' }} as varchar) as tenant_id,
                cast(business_date as date) as day
            {% if holidays.identifier is undefined %}
                from unnest(array[{{ quoted(holidays) }}]) as holiday (business_date)
            {% else %}
                from {{ holidays }} as holiday
            {% endif %}
            where business_date is not null
        ),
    {% endif %}

    zones as (select distinct zone_name from tenants)
{% endmacro %}


{# Each row of `working` for each tenant that is active on that day, with the `rate` that it owes and `is_holiday`. #}
{% macro roster_active(options) %}
    select distinct
        tenant_id, batch_id, business_date, ends, zone_name, begins, hours, is_holiday,
        case when is_holiday then 0 else usual_rate end as rate
    from (
        select
            tenants.tenant_id,
            tenants.rate as usual_rate,
            working.*,
            {% if options.holidays %}
                coalesce(
                    working.day in (select day from holidays where tenant_id is null)
                    or (tenants.tenant_id, working.day) in (select * from holidays where tenant_id is not null),
                    false
                ) as is_holiday
            {% else %}
                false as is_holiday
            {% endif %}
        from tenants
        inner join working on tenants.zone_name = working.zone_name
        where coalesce(tenants.active_from <= working.day, true) and coalesce(tenants.active_to >= working.day, true)
    ) as days
    {% if not options.holiday_owes_zero %}
        where not is_holiday
    {% endif %}
{% endmacro %}


{#
    The aggregate that picks one local time from the tenants' zones, so that a period appears for all tenants at once:
    with last_date='today' when it has begun in any zone, and otherwise when it has ended in all of them.
#}
{% macro roster_clock(options) %}
    {{ return('max' if options.last_date == 'today' else 'min') }}
{% endmacro %}
