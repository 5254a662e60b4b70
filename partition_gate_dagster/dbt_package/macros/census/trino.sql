{# This file is plain Jinja: the gate renders the row hash too, to fingerprint the published table alike. #}

{#
    Each value is hashed to eight bytes, and then those together, so no value can run into the next or pass for NULL.
    Trino's own checksum(row(...)) misses two rows that swap a value, and takes NULL for 0.
#}
{% macro trino__partition_gate_row_hash(columns) %}
    from_big_endian_64(xxhash64(concat(X'', X''
    {#- A function takes at most 127 arguments. #}
    {%- for some in columns | batch(100) %}, concat(X''
        {%- for column in some %},
            {%- set name = '"' ~ column.name | replace('"', '""') ~ '"' %}
            coalesce(xxhash64(
            {%- if column.base_type == 'varchar' -%}
                to_utf8({{ name }})
            {%- elif column.base_type == 'varbinary' -%}
                {{ name }}
            {%- elif column.base_type in ('integer', 'bigint') -%}
                to_big_endian_64({{ name }})
            {%- elif column.base_type == 'double' -%}
                to_ieee754_64({{ name }})
            {%- elif column.base_type == 'timestamp with time zone' -%}
                to_utf8(cast(at_timezone({{ name }}, 'UTC') as varchar))
            {%- elif column.base_type.startswith(('array', 'map', 'row')) -%}
                to_utf8(json_format(cast({{ name }} as json)))
            {%- else -%}
                to_utf8(cast({{ name }} as varchar))
            {%- endif -%}
            ), X'0000000000000000')
        {%- endfor %})
    {%- endfor %})))
{% endmacro %}


{% macro trino__partition_gate_key_hash(key, batch) %}
    bitwise_xor(
        {{ partition_gate.row_hash(key) }},
        from_big_endian_64(xxhash64(to_utf8(coalesce(cast({{ batch }} as varchar), ''))))
    )
{% endmacro %}


{% macro trino__partition_gate_as_text(value) %}cast({{ value }} as varchar){% endmacro %}

{% macro trino__partition_gate_as_time(value) %}cast({{ value }} as timestamp(6) with time zone){% endmacro %}

{% macro trino__partition_gate_summable(value) %}cast({{ value }} as decimal(19, 0)){% endmacro %}

{# An integer becomes a decimal, and a decimal keeps its type. Arithmetic could round it, from Trino 477 on. #}
{% macro trino__partition_gate_as_exact_number(value) %}coalesce({{ value }}, cast(null as decimal(1, 0))){% endmacro %}

{# As text, because totals of different scales may have no type in common. #}
{% macro trino__partition_gate_array_of(values) %}
    array[{% for value in values %}cast({{ value }} as varchar){{ ', ' if not loop.last }}{% endfor %}]
{% endmacro %}

{% macro trino__partition_gate_same_value(left, right) %}
    coalesce('=' || cast({{ left }} as varchar), '') = coalesce('=' || cast({{ right }} as varchar), '')
{% endmacro %}

{% macro trino__partition_gate_inlined() %}{% endmacro %}
