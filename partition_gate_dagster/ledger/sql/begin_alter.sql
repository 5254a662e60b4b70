begin;
{% include 'ledger/give_way.sql' %}

{{ statements }}
