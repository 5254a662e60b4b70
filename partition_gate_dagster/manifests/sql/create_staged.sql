-- A time that names no zone is in the feed's.
{% include 'ledger/measuring_settings.sql' %}



-- With the manifest table's own types, so that lines are compared as they would be stored.
create temporary table staged_manifest on commit drop as
select {% for name in stated %}{{ name | identifier }}{% if not loop.last %}, {% endif %}{% endfor %}

from {{ table }}
with no data;
