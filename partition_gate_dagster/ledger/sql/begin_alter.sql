{{ begin }};
{% include 'ledger/give_way.sql' %}

{# Worked out anew for each try, because the catalog may change while the gate waits. #}
{{ statements() }};

set local lock_timeout = {{ patience }};
