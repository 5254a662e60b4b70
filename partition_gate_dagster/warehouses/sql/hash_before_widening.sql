{# A row's hash as it was before some of its numbers were widened. A row that no longer fits has changed. #}
case
    when {% for column, fits in narrowed %}({{ fits }}) is not false and {% endfor %}true then (
        select {{ row_hash }}
        from (
            select
            {% for column, fits in narrowed %}
                {{ column.name | identifier }}::{{ column.plain_type | safe }}
                    as {{ column.name | identifier }}{% if not loop.last %},{% endif %}

            {% endfor %}
        ) as gate_narrowed
    )
    else 1
end
