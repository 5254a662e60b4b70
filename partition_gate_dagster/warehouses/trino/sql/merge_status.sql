merge into {{ table }}
using (
    select line[1] as gate_outdated, null as line from {{ outdated }}
    union all
    select null, line from {{ lines }}
) on batch_id = gate_outdated
when matched then delete
when not matched and gate_outdated is null then insert ({{ columns | map('first') | map('identifier') | join(', ') }})
values (
    {% for name, type in columns %}
    cast({% if name == 'reasons' %}json_parse{% endif %}(line[{{ loop.index }}]) as {{ type }}){% if not loop.last %},{% endif %}
    {% endfor %}
)
