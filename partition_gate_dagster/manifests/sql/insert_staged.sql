-- The partitions that the table lacks. They take their revision's time, so that an old one does not become the newest.
insert into {{ table }} ({{ staged | map('identifier') | join(', ') }}{% if undated %}, manifest_created_at{% endif %})
select staged_manifest.*{% if undated %}, coalesce(began.created_at::timestamptz, now()){% endif %}

from staged_manifest
left join (select {{ key }}, true as is_kept from {{ table }}) as kept using ({{ key }})
{% if undated %}
left join (select {{ whole }}, max(manifest_created_at) as created_at from {{ table }} group by {{ whole }}) as began
    using ({{ whole }})
{% endif %}
where kept.is_kept is null;
