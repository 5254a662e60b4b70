-- With the manifest table's own types, so that lines are compared as they would be stored. Totals stay exact.
create temporary table staged_manifest on commit drop as
select {% for name in staged %}{% if not loop.first %}, {% endif %}
    {{ name | identifier }}{% if name in totals %}::numeric{% endif %}
{% endfor %} from {{ table }} with no data;
