-- With the manifest table's own types, so that lines are compared as they would be stored. Totals stay exact.
create temporary table staged_manifest on commit drop as
select
    {% for name in staged %}
    {{ name | identifier }}{% if name in totals %}::numeric{% endif %}{% if not loop.last %},{% endif %}

    {% endfor %}
from {{ table }}
with no data;
