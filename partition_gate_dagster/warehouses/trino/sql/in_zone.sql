(
    select
        {% for column in columns %}
        {% set name = column.name | identifier %}
        {% if column.name in zoned %}at_timezone({{ name }}, {{ timezone }}) as {% endif %}{{ name }}{% if not loop.last %},{% endif %}

        {% endfor %}
    from {{ table }}
) as {{ alias | identifier }}
