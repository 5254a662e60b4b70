{% set listed = columns | map('identifier') | join(', ') %}
select count(*) as repeats
from (
    select 1 as one
    from (select {{ listed }} from {{ relation }} limit {{ most_rows }}) as sample
    group by {{ listed }}
    having count(*) > 1
) as repeated
