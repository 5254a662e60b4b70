{# One row for each recent date, or date and tenant, of which the model lacks too many of the raw table's keys. #}
{% test reconciles_with(
    model, raw, key, event_time, loaded_at=none, tenant=none, days=14, warn_percent=0.1, error_percent=none,
    grace=none, raw_where=none, model_key=none, model_tenant=none, timezone='UTC'
) %}
    {# dbt prints `error_if` after count(*), so one test can have both thresholds. #}
    {{ config(error_if='> 0 and max(case when is_error then 1 else 0 end) = 1') }}
    {% set keys, model_keys = partition_gate.key_pair(key, model_key) %}
    {% set keys = keys + ([tenant] if tenant else []) %}
    {% set model_keys = model_keys + ([model_tenant or tenant] if tenant else []) %}
    {% for name, value, most in [
        ('days', days, 36500), ('warn_percent', warn_percent, 100), ('error_percent', error_percent or 0, 100)
    ] if not 0 <= value | float(-1) <= most %}
        {{ exceptions.raise_compiler_error('`' ~ name ~ '` must be a number from 0 to ' ~ most ~ ', not ' ~ value) }}
    {% endfor %}
    {% if grace and not loaded_at %}
        {{ exceptions.raise_compiler_error('`grace` needs `loaded_at`.') }}
    {% endif %}
    {% set today = partition_gate.today_in_zone(timezone) %}
    {% set first_date = 'cast(' ~ dbt.dateadd('day', -(days | int), today) | trim ~ ' as date)' %}
    {# Two days cover any difference of zones, and leave an index on the event time usable. #}
    {% set earliest = 'cast(' ~ dbt.dateadd('day', -2 - days | int, today) | trim ~ ' as date)' %}
    {% set names = partition_gate.key_names(keys) %}
    {% set error_percent = 100 if error_percent is none else error_percent | float %}

    with delivered as (
        select distinct
            {{ partition_gate.named_keys(keys) }},
            cast({{ tenant or 'null' }} as {{ dbt.type_string() }}) as tenant,
            {{ partition_gate.date_in_zone(raw, event_time, timezone) }} as event_date
        from {{ raw }}
        where ({{ event_time }} >= {{ earliest }} or {{ event_time }} is null)
            and ({{ raw_where or 'true' }}
            )
            {% if grace %}
            and (
                {{ loaded_at }} <= {{ partition_gate.earlier_by('grace', grace, dbt.current_timestamp()) }}
                or {{ loaded_at }} is null
            )
            {% endif %}
    ),

    {# A join cannot match a NULL with a NULL quickly, so the model's keys that hold one are matched by a window. #}
    unmatched as (
        select {{ names | join(', ') }}, tenant, event_date, 0 as is_held
        from delivered
        where not {{ partition_gate.key_is_among(names, model_keys, model) }}
        union all
        select {{ model_keys | join(', ') }}, null, null, 1
        from {{ model }}
        where not {{ partition_gate.has_no_null(model_keys) }}
    ),

    counted as (
        select event_date, tenant, count(*) as raw_keys, 0 as missing_keys from delivered group by event_date, tenant
        union all
        select event_date, tenant, 0, 1 - max(is_held) over (partition by {{ names | join(', ') }}) from unmatched
    ),

    shares as (
        select
            event_date,
            tenant,
            sum(raw_keys) as raw_rows,
            sum(missing_keys) as missing_rows,
            100 * cast(sum(missing_keys) as {{ dbt.type_numeric() }}) / nullif(sum(raw_keys), 0) as missing_percent
        from counted
        where event_date >= {{ first_date }} or event_date is null
        group by event_date, tenant
    )

    select *, 100 * missing_rows > {{ error_percent }} * raw_rows as is_error
    from shares
    where 100 * missing_rows > {{ [warn_percent | float, error_percent] | min }} * raw_rows
{% endtest %}
