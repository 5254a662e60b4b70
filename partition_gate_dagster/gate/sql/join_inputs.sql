{% include 'gate/read_manifest.sql' %}
{% include 'gate/read_holdings.sql' %}
{% include 'gate/join_partitions.sql' %}
