select
    {% for column in columns %}
    count(distinct {{ column | identifier }}) as {{ column | identifier }}{% if not loop.last %},{% endif %}

    {% endfor %}
from (select {{ columns | map('identifier') | join(', ') }} from {{ relation }} limit {{ most_rows }}) as sample
