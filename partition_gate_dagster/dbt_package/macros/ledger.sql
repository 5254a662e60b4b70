{# The schema of this target's ledger. #}
{% macro ledger() -%}
    {{ adapter.quote(target.schema ~ '_partition_gate') }}
{%- endmacro %}


{# The id of the gate run that invoked dbt, as a literal; none under a user's own dbt command. #}
{% macro gate_run_id() %}
    {% set id = var('partition_gate_run_id', none) %}
    {{ return(none if id is none else dbt.string_literal(dbt.escape_single_quotes(id))) }}
{% endmacro %}


{% macro ledger_exists() %}
    {% set found = run_query("select to_regclass('" ~ partition_gate.ledger() ~ ".batch_status') is not null") %}
    {{ return(found[0][0]) }}
{% endmacro %}


{# What a gate run tells the node that is being compiled. It is in the node's config, which is never read as Jinja. #}
{% macro gate_run() %}
    {{ return(model.config.meta.get('partition_gate_run', {}) if execute else {}) }}
{% endmacro %}


{# Make this node's connection read the run's snapshot. It comes first, so that queries made in compiling do too. #}
{% macro enter_pin() %}
    {% if partition_gate.gate_run().pin %}
        {% do run_query(partition_gate.gate_run().pin) %}
    {% endif %}
{% endmacro %}
