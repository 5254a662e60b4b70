{# In a gate run the census goes into a table of the run's own, which the gate reads and drops. Otherwise, nowhere. #}
{% materialization partition_gate_census, default %}
    {% set run = partition_gate.gate_run() %}
    {% call statement('main') %}
        {% if run %}
            {{ run.create_census }} as {{ sql }}
        {% else %}
            select 'measured by `partition-gate run`'
        {% endif %}
    {% endcall %}
    {% do adapter.commit() %}
    {{ return({'relations': []}) }}
{% endmaterialization %}
