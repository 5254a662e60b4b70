{#
    What the census needs of each warehouse. dbt looks for a dispatched macro in the user's project first, so each has
    a prefix that keeps a project's own `default__row_hash` from taking its place.
#}

{# A row's share of its partition's fingerprint. #}
{% macro row_hash(columns) %}
    {{ return(adapter.dispatch('partition_gate_row_hash', 'partition_gate')(columns) | trim) }}
{% endmacro %}


{# A number that is the same for equal keys of one batch. #}
{% macro key_hash(key, batch) %}
    {{ return(adapter.dispatch('partition_gate_key_hash', 'partition_gate')(key, batch) | trim) }}
{% endmacro %}


{% macro as_text(value) %}
    {{ return(adapter.dispatch('partition_gate_as_text', 'partition_gate')(value) | trim) }}
{% endmacro %}


{% macro as_time(value) %}
    {{ return(adapter.dispatch('partition_gate_as_time', 'partition_gate')(value) | trim) }}
{% endmacro %}


{# A 64-bit integer as a type whose sum cannot overflow. #}
{% macro summable(value) %}
    {{ return(adapter.dispatch('partition_gate_summable', 'partition_gate')(value) | trim) }}
{% endmacro %}


{% macro as_exact_number(value) %}
    {{ return(adapter.dispatch('partition_gate_as_exact_number', 'partition_gate')(value) | trim) }}
{% endmacro %}


{# Equality under which NULL is a value, and which a join can hash. #}
{% macro same_value(left, right) %}
    {{ return(adapter.dispatch('partition_gate_same_value', 'partition_gate')(left, right) | trim) }}
{% endmacro %}


{# What keeps a CTE that is read twice from being stored. #}
{% macro inlined() %}
    {{ return(adapter.dispatch('partition_gate_inlined', 'partition_gate')() | trim) }}
{% endmacro %}


{# The rest are standard SQL, so only a warehouse that departs from it needs its own. #}

{% macro quoted(name) %}
    {{ return(adapter.dispatch('partition_gate_quoted', 'partition_gate')(name) | trim) }}
{% endmacro %}

{% macro default__partition_gate_quoted(name) %}"{{ name | replace('"', '""') }}"{% endmacro %}


{% macro array_of(values) %}
    {{ return(adapter.dispatch('partition_gate_array_of', 'partition_gate')(values) | trim) }}
{% endmacro %}

{% macro default__partition_gate_array_of(values) %}array[{{ values | join(', ') }}]{% endmacro %}


{# An aggregate, such as `max`, of a value in the rows that meet a condition. #}
{% macro aggregate_where(aggregate, value, condition) %}
    {% set dispatched = adapter.dispatch('partition_gate_aggregate_where', 'partition_gate') %}
    {{ return(dispatched(aggregate, value, condition) | trim) }}
{% endmacro %}

{% macro default__partition_gate_aggregate_where(aggregate, value, condition) %}
    {{ aggregate }}({{ value }}) filter (where {{ condition }})
{% endmacro %}


{% macro minutes_from_now(minutes) %}
    {{ return(adapter.dispatch('partition_gate_minutes_from_now', 'partition_gate')(minutes) | trim) }}
{% endmacro %}

{% macro default__partition_gate_minutes_from_now(minutes) %}
    current_timestamp + interval '{{ minutes }}' minute
{% endmacro %}
