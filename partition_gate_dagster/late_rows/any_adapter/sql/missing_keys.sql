with
{% include 'late_rows/any_adapter/missing.sql' %}

select {{ pair.aliases_as_text }}
from missing
order by {{ pair.key_order }}
{% if limit %}
limit {{ limit }}
{% endif %}
