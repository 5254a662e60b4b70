{# This file is plain Jinja: the gate renders the row hash too, to fingerprint the published table alike. #}

{#
    A value is hashed as it is only where its type's own hash sees all of it. Others go in their binary form, which is
    the same in every time zone: their own hash ignores the sign of a numeric, folds 64 bits to 32, or as for json
    does not exist. Mixing a second time keeps two rows that swap a value from cancelling out in the sum.
#}
{% macro postgres__partition_gate_row_hash(columns) %}
    {%- set senders = {
        'bigint': 'int8send', 'numeric': 'numeric_send', 'double precision': 'float8send', 'jsonb': 'jsonb_send',
        'timestamp with time zone': 'timestamptz_send', 'timestamp without time zone': 'timestamp_send',
    } -%}
    hashint8extended(hash_record_extended(row(
    {%- for column in columns %}
        {%- set name = '"' ~ column.name | replace('"', '""') ~ '"' %}
            {% if column.base_type in ('boolean', 'smallint', 'integer', 'date', 'uuid', 'bytea') -%}
            {{ name }}
        {%- elif column.base_type in ('text', 'character varying') or not column.has_binary_form -%}
            {{ name }}::text collate "C"
        {%- elif column.base_type in senders -%}
            {{ senders[column.base_type] }}({{ name }})
        {%- elif column.type_oid -%}
            overlay(record_send(row({{ name }})) placing oidsend({{ column.type_oid }}::oid) from 5)
        {%- else -%}
            record_send(row({{ name }}))
        {%- endif %}{{ ',' if not loop.last }}
    {%- endfor %}
        ), 0), 0)
{% endmacro %}


{# Each column's hash seeds the next, and building no row for it saves a third. #}
{% macro postgres__partition_gate_key_hash(key, batch) %}
    {%- set hashers = {
        'text': 'hashtextextended', 'character varying': 'hashtextextended', 'uuid': 'uuid_hash_extended',
        'integer': 'hashint4extended', 'bigint': 'hashint8extended',
    } -%}
    {%- for column in key -%}
        {%- if column.base_type in hashers -%}
            {{ hashers[column.base_type] }}({{ partition_gate.quoted(column.name) }},
        {%- else -%}
            hash_record_extended(row({{ partition_gate.quoted(column.name) }}),
        {%- endif %} {% endfor -%}
    hashtextextended({{ batch }}::text, 0){{ ')' * key | length }}
{% endmacro %}


{% macro postgres__partition_gate_as_text(value) %}{{ value }}::text collate "default"{% endmacro %}

{% macro postgres__partition_gate_as_time(value) %}cast({{ value }} as timestamp with time zone){% endmacro %}

{% macro postgres__partition_gate_summable(value) %}{{ value }}{% endmacro %}

{# A float counts as it is shown: a direct cast keeps only 6 digits of a real. `coalesce` looks beneath a domain. #}
{% macro postgres__partition_gate_as_exact_number(value) %}
    case
        when pg_typeof(coalesce({{ value }}, null)) in ('real', 'double precision') then {{ value }}::text::numeric
        else {{ value }}::numeric
    end
{% endmacro %}

{% macro postgres__partition_gate_same_value(left, right) %}array[{{ left }}] = array[{{ right }}]{% endmacro %}

{% macro postgres__partition_gate_inlined() %}not materialized{% endmacro %}
