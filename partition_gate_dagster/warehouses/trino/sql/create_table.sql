create table if not exists {{ table }} (
    {% for name, type in columns %}
    {{ name | identifier }} {{ type }}{% if not loop.last %},{% endif %}
    {% endfor %}
)
