-- One message to the server, so that statement_timestamp() is one clock for every rule.
{% set credible %}statement_timestamp() + interval '5 minutes'{% endset %}
{% include 'gate/read_manifest.sql' %}
{% include 'gate/read_holdings.sql' %}
{% include 'gate/join_partitions.sql' %}
{% include 'gate/measure_freshness.sql' %}
{% include 'gate/record_census.sql' %}
{% include 'gate/record_findings.sql' %}

select batch_id from gate_revision
except
select batch_id from gate_batches;
