{# What dbt's cross-database macros lack. The names are long because dbt looks for them in the user's project first. #}

{# The newest `column` of the model that is not in the future, or else a time before any load. #}
{% macro newest_load(column) %}
    {% set before_any = adapter.dispatch('partition_gate_before_any_load', 'partition_gate')() | trim %}
    (select coalesce(max(held.{{ column }}), {{ before_any }}) from {{ this }} as held
    where held.{{ column }} <= {{ dbt.current_timestamp() }})
{% endmacro %}

{% macro default__partition_gate_before_any_load() %}cast('1900-01-01' as {{ dbt.type_timestamp() }}){% endmacro %}

{% macro postgres__partition_gate_before_any_load() %}'-infinity'{% endmacro %}


{% macro at_or_after(column, start) %}
    {{ return(adapter.dispatch('partition_gate_at_or_after', 'partition_gate')(column, start) | trim) }}
{% endmacro %}

{% macro default__partition_gate_at_or_after(column, start) %}{{ column }} >= {{ start }}{% endmacro %}

{# PostgreSQL expects few rows from a range with two ends, and so uses an index; from `>=` it expects a third. #}
{% macro postgres__partition_gate_at_or_after(column, start) %}
    {{ column }} between {{ start }} and 'infinity'
{% endmacro %}


{# The date of a column of `relation`. It is the date in `timezone` if the column's type has a time zone. #}
{% macro date_in_zone(relation, column, timezone) %}
    {% set zone = dbt.string_literal(dbt.escape_single_quotes(timezone)) %}
    {{ return(adapter.dispatch('partition_gate_date_in_zone', 'partition_gate')(relation, column, zone) | trim) }}
{% endmacro %}

{% macro default__partition_gate_date_in_zone(relation, column, zone) %}
    {% set is_stored = execute and relation is not string and not relation.is_cte %}
    {% set types = {} %}
    {% for found in (adapter.get_columns_in_relation(relation) if is_stored else []) %}
        {% do types.update({found.name | lower: found.dtype | lower}) %}
    {% endfor %}
    {% set type = types.get(column.strip('"`') | lower, '') %}
    {% if 'with time zone' in type %}
        cast(cast({{ column }} at time zone {{ zone }} as timestamp(6)) as date)
    {% elif type.startswith(('timestamp_tz', 'timestamp_ltz')) %}
        cast(convert_timezone({{ zone }}, {{ column }}) as date)
    {% else %}
        cast({{ column }} as date)
    {% endif %}
{% endmacro %}

{% macro postgres__partition_gate_date_in_zone(relation, column, zone) %}
    case pg_typeof({{ column }})
        when 'timestamptz'::regtype then (({{ column }})::timestamptz at time zone {{ zone }})::date
        else ({{ column }})::date
    end
{% endmacro %}


{% macro today_in_zone(timezone) %}
    {{ return(adapter.dispatch('partition_gate_today_in_zone', 'partition_gate')(timezone) | trim) }}
{% endmacro %}

{% macro default__partition_gate_today_in_zone(timezone) %}
    cast('{{ modules.datetime.datetime.now(modules.pytz.timezone(timezone)).date() }}' as date)
{% endmacro %}

{# PostgreSQL also knows zones by their offsets and abbreviations. #}
{% macro postgres__partition_gate_today_in_zone(timezone) %}
    (now() at time zone {{ dbt.string_literal(dbt.escape_single_quotes(timezone)) }})::date
{% endmacro %}
