select
    {% for value in values %}
    {{ as_text('min(' + value.name + ')') }} as {{ value.name }}_min,
    {{ as_text('max(' + value.name + ')') }} as {{ value.name }}_max,
    {% endfor %}
    count(*) as row_count
from (
    select {% for value in values %}{{ value.sql }} as {{ value.name }}, {% endfor %}1 as one
    from (
        {{ plan.rebuild }}
    ) as compared
    where ({{ plan.where }}
    )
) as rebuilt
