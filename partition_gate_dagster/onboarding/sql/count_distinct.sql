-- The counts only inform a guess, so a slow view is not waited for.
set local statement_timeout = '20s';
select
    {% for column in columns %}
    count(distinct {{ column | identifier }}) as {{ column | identifier }}{% if not loop.last %},{% endif %}

    {% endfor %}
from (select {{ columns | map('identifier') | join(', ') }} from {{ relation }} limit {{ most_rows }}) as sample;
