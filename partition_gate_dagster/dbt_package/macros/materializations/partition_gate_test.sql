{# Runs a user's test as dbt does, and then checks in the same transaction that it read only the run's snapshot. #}
{% materialization partition_gate_test, default %}
    {% set result = dbt.materialization_test_default() %}
    {% set check = partition_gate.gate_run().check_pin %}
    {% for row in (run_query(check) if check else []) %}
        {% do exceptions.raise_compiler_error(row[0]) %}
    {% endfor %}
    {{ return(result) }}
{% endmaterialization %}
