select {% for name in names %}cast({{ name | identifier }} as varchar){% if not loop.last %}, {% endif %}{% endfor %}

from ({{ query }})
