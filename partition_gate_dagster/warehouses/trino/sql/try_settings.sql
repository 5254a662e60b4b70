select
    {% for expression, _ in casts %}
    {{ expression }},
    {% endfor %}
    {% for expression, type in casts %}
    cast({{ expression }} as {{ type }}),
    {% endfor %}
    {{ row_hash or none }}
from {{ rows }}
