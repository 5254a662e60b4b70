{# A value, or each of a list, as SQL text. #}
{% macro roster_literal(value) -%}
    {%- for item in (value if value is sequence and value is not string else [value]) -%}
        {{ 'null' if item is none else "E'" ~ item | string | replace('\\', '\\\\') | replace("'", "''") ~ "'" }}
        {{- ', ' if not loop.last }}
    {%- endfor -%}
{%- endmacro %}
