{% if column.base_type == 'timestamp with time zone' %}
cast(at_timezone({{ column.name | identifier }}, {{ timezone }}) as date)
{% else %}
cast({{ column.name | identifier }} as date)
{% endif %}
