-- The body of a function that gives each declared batch's dates. If a value cannot be read, it reads the lines one
-- by one, and gives a row for each with NULL in that value's place.
{% macro optional(name) %}{% if name in table.columns %}{{ name | identifier }}{% else %}null{% endif %}{% endmacro %}
{% set lines %}
    select distinct
        {% if settings.batch %}batch_id{% else %}null{% endif %}::text as batch,
        business_date::text as day,
        {{ optional('delivery_deadline') }}::text as deadline,
        {{ optional('manifest_created_at') }}::text as created
    from {{ manifest }}
    where {% with tenant = 'tenant_id' | identifier %}{% include 'warehouses/not_erased.sql' %}{% endwith %}
{% endset %}
#variable_conflict use_column
declare
    line record;
begin
    return query
    select
        {% if settings.batch %}batch_id{% else %}business_date::date{% endif %}::text collate "default",
        min(business_date::date),
        max(business_date::date),
        min(coalesce({{ optional('delivery_deadline') }}::timestamptz, business_date::date::timestamptz)),
        min({{ optional('manifest_created_at') }}::timestamptz)
    from {{ manifest }}
    where {% with tenant = 'tenant_id' | identifier %}{% include 'warehouses/not_erased.sql' %}{% endwith %}

    group by 1;
exception when data_exception then
    for line in {{ lines }} loop
        select line.batch, null, null, null, null
        into batch_id, first_business_date, last_business_date, due_at, declared_at;
        begin
            first_business_date := line.day::date;
            last_business_date := first_business_date;
            due_at := first_business_date;
            {% if not settings.batch %}
            batch_id := first_business_date;
            {% endif %}
            due_at := coalesce(line.deadline::timestamptz, due_at);
            declared_at := line.created::timestamptz;
        exception when data_exception then
            null;
        end;
        return next;
    end loop;
end
