{% set newest %}{{ declared_at }}::timestamptz{% endset %}
select {% include 'ledger/manifest_is_overdue.sql' %} as overdue;
