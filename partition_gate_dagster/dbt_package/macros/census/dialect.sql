{# What the census needs of each warehouse. #}

{# A row's share of its partition's fingerprint. #}
{% macro row_hash(columns) %}
    {{ return(adapter.dispatch('row_hash', 'partition_gate')(columns) | trim) }}
{% endmacro %}


{# A number that is the same for equal keys of one batch. #}
{% macro key_hash(key, batch) %}
    {{ return(adapter.dispatch('key_hash', 'partition_gate')(key, batch) | trim) }}
{% endmacro %}


{% macro as_text(value) %}
    {{ return(adapter.dispatch('as_text', 'partition_gate')(value) | trim) }}
{% endmacro %}


{% macro as_time(value) %}
    {{ return(adapter.dispatch('as_time', 'partition_gate')(value) | trim) }}
{% endmacro %}


{# A 64-bit integer as a type whose sum cannot overflow. #}
{% macro summable(value) %}
    {{ return(adapter.dispatch('summable', 'partition_gate')(value) | trim) }}
{% endmacro %}


{% macro as_exact_number(value) %}
    {{ return(adapter.dispatch('as_exact_number', 'partition_gate')(value) | trim) }}
{% endmacro %}


{# Equality under which NULL is a value, and which a join can hash. #}
{% macro same_value(left, right) %}
    {{ return(adapter.dispatch('same_value', 'partition_gate')(left, right) | trim) }}
{% endmacro %}


{# What keeps a CTE that is read twice from being stored. #}
{% macro inlined() %}
    {{ return(adapter.dispatch('inlined', 'partition_gate')() | trim) }}
{% endmacro %}
