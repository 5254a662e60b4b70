begin;
{% include 'ledger/give_way.sql' %}

commit;

-- The locks come before any query: to an older snapshot, a table truncated since looks empty.
begin isolation level repeatable read;
{% for relation in relations %}
lock table {{ relation }} in access share mode;
{% endfor %}
{% if writing %}
lock table {{ writing }} in row exclusive mode;
{% endif %}
{{ settings }}
