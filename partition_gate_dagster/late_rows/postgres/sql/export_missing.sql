copy (
    with
    {% include 'late_rows/postgres/missing.sql' %}

    select
        {% for name in pair.key_names %}
        key_{{ loop.index }} as {{ name | identifier }}{% if not loop.last %},{% endif %}

        {% endfor %}
    from missing
) to stdout with (format csv, header);
