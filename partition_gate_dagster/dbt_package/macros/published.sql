{#
    The body of a feed's published model. It gives the table's shape and dbt's lineage, and never a row.
    In an ungated target it gives every landing row that is not `deleted`, unjudged.
#}
{% macro published(landing, census) %}
{%- if partition_gate.is_ungated() -%}
    {%- set feed = partition_gate.feed_of(landing, partition_gate.columns_of(landing)) -%}
    -- PostgreSQL refuses to write through a view that has a CTE, so nothing aimed at this one reaches the landing table.
    with unjudged as (
        select
            *,
            {{ partition_gate.as_text(feed.batch) }} as _gate_batch_id,
            {{ partition_gate.as_text(feed.tenant) }} as _gate_tenant_id,
            cast({{ feed.business_date }} as date) as _gate_business_date,
            -- It rises with the load time and is negative, so a watermark on it also works once the target is gated.
            {{ partition_gate.microseconds_before_2200(feed.loaded_at) }} as _publication_id
        from {{ landing }}
        where {{ feed.not_deleted }}
    )

    select * from unjudged
{%- else %}
    select
        *,
        cast(null as {{ dbt.type_string() }}) as _gate_batch_id,
        cast(null as {{ dbt.type_string() }}) as _gate_tenant_id,
        cast(null as date) as _gate_business_date,
        cast(null as bigint) as _publication_id
    from {{ landing }}
    where false
{% endif %}
{% endmacro %}


{% macro is_ungated() %}
    {% set settings = partition_gate.settings_of(partition_gate.landing_source()) if execute else {} %}
    {{ return(target.name in partition_gate.listed(settings.get('ungated_targets'))) }}
{% endmacro %}


{% macro microseconds_before_2200(moment) %}
    {{ return(adapter.dispatch('partition_gate_microseconds_before_2200', 'partition_gate')(moment) | trim) }}
{% endmacro %}


{% macro postgres__partition_gate_microseconds_before_2200(moment) %}
    (1000000 * extract(epoch from least(coalesce({{ moment }}::timestamptz, 'epoch'), '2199-01-01Z') - '2200-01-01Z'))::bigint
{% endmacro %}


{% macro trino__partition_gate_microseconds_before_2200(moment) %}
    1000 * date_diff('millisecond', timestamp '2200-01-01 00:00 UTC', least(
        coalesce({{ partition_gate.as_time(moment) }}, from_unixtime(0)), timestamp '2199-01-01 00:00 UTC'
    ))
{% endmacro %}
