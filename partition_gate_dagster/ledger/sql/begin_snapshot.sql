begin;
{% include 'ledger/give_way.sql' %}
commit;

-- The locks come before any query: to an older snapshot, a table truncated since looks empty.
begin isolation level repeatable read;
{% for relation in lockable %}
lock table {{ relation }} in access share mode;
{% endfor %}
-- Reading locks the rest, such as a materialized view.
{% for relation in relations %}
select from {{ relation }} limit 0;
{% endfor %}
set local lock_timeout = {{ patience }};
{% include 'ledger/measuring_settings.sql' %}
