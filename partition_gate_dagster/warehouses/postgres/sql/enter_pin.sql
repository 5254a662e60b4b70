-- dbt's connection is in a transaction already.
{% if for_dbt %}commit;{% endif %}

begin isolation level repeatable read;
set transaction snapshot {{ snapshot }};
set local partition_gate.pin = {{ snapshot }};
{% include 'ledger/no_transaction_timeout.sql' %}

set local lock_timeout = {{ patience }};
set local idle_in_transaction_session_timeout = {{ lease }};
set local row_security = {{ row_security }};

-- See pin.py for what this lock does.
select pg_advisory_lock_shared(hashtextextended({{ snapshot }}, 0));
{% for relation in relations %}
select from {{ relation }} limit 0;
{% endfor %}
select pg_advisory_unlock_shared(hashtextextended({{ snapshot }}, 0));

{% include 'ledger/measuring_settings.sql' %}
