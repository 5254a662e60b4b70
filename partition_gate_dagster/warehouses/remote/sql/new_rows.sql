select array[{% for name in names %}{{ name | identifier }}::text{% if not loop.last %}, {% endif %}{% endfor %}] as line
from {{ table }}
where gate_is_new;
