{% if dropped %}
drop view if exists {{ current }};
{% endif %}
{% for column in dropped %}
alter table {{ published }} drop column {{ column.name | identifier }};
{% endfor %}
{% for name, type in added %}
alter table {{ published }} add column {{ name | identifier }} {{ type }};
{% endfor %}
