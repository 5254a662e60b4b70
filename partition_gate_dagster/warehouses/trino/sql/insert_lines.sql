insert into {{ table }} ({{ columns | map('first') | map('identifier') | join(', ') }})
select
    {% for _, type in columns %}
    cast(line[{{ loop.index }}] as {{ type }}){% if not loop.last %},{% endif %}
    {% endfor %}

from {{ lines }}
