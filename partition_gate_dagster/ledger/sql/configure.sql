{% if role %}
{# Unquoted, as dbt has it, so that both fold its case alike. #}
set role {{ role }};
{% endif %}
set timezone = 'UTC';
set datestyle = 'ISO, YMD';
set intervalstyle = 'postgres';
set default_transaction_isolation = 'read committed';
set jit = off;

{% include 'ledger/no_transaction_timeout.sql' %}

-- Lets the server notice a killed gate during a long statement. Not every platform can.
do $$
begin
    set client_connection_check_interval = '1s';
exception when invalid_parameter_value then
    null;
end
$$;
