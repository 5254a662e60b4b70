{#
    The range in which a timestamp lies on those days. Where clocks change near midnight, the offset of three hours
    earlier or later may apply, so the widest of the three is taken.
#}
{% macro midnight(day, days_later, widest) %}
    {% set local %}cast({{ day }} + interval '{{ days_later }}' day as timestamp(6)){% endset %}
    {% if column.base_type == 'timestamp with time zone' %}
    {% if widest == 'least' %}least{% else %}greatest{% endif %}(
        with_timezone({{ local }}, {{ timezone }}),
        with_timezone({{ local }} - interval '3' hour, {{ timezone }}) + interval '3' hour,
        with_timezone({{ local }} + interval '3' hour, {{ timezone }}) - interval '3' hour
    )
    {% else %}
    {{ local }}
    {% endif %}
{% endmacro %}
(
    {% for first, last in ranges %}
    {% if not loop.first %}or {% endif %}{{ column.name | identifier }} >= {{ midnight(first, 0, 'least') }}
    and {{ column.name | identifier }} < {{ midnight(last, 1, 'greatest') }}
    {% endfor %}
)
