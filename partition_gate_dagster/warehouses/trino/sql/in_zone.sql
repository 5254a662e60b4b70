{# Iceberg gives every instant in UTC, and Trino takes a value's date in the value's zone, not the session's. #}
(
    select
        {% for column in columns %}
        {% set name = column.name | identifier %}
        {% set zoned = timezone != 'UTC' and column.base_type == 'timestamp with time zone' %}
        {% if zoned %}at_timezone({{ name }}, {{ timezone }}) as {% endif %}{{ name }}{% if not loop.last %},{% endif %}

        {% endfor %}
    from {{ table }}
    {% if where %}
    where {{ where }}
    {% endif %}
) as {{ alias | identifier }}
