{# A value, or each of a list, as SQL text. #}
{% macro roster_literal(value) -%}
    {%- for item in (value if value is sequence and value is not string else [value]) -%}
        {{ 'null' if item is none
            else adapter.dispatch('partition_gate_roster_text', 'partition_gate')(item | string) }}
        {{- ', ' if not loop.last }}
    {%- endfor -%}
{%- endmacro %}


{% macro postgres__partition_gate_roster_text(text) -%}
    E'{{ text | replace('\\', '\\\\') | replace("'", "''") }}'
{%- endmacro %}


{# dbt-trino takes a backslash before a quote for an escape. #}
{% macro trino__partition_gate_roster_text(text) -%}
    U&'{{ text | replace('\\', '\\005C') | replace("'", "''") }}'
{%- endmacro %}
