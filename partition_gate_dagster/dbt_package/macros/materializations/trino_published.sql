{# See partition_gate_published.sql. The model's `properties`, such as `location`, are passed on as dbt-trino does. #}
{% materialization partition_gate_published, adapter='trino' %}
    {% set ungated = partition_gate.is_ungated() %}
    {% set relation = this.incorporate(type='view' if ungated else 'table') %}
    {{ run_hooks(pre_hooks) }}

    {% set found = run_query(
        'select table_type from ' ~ adapter.quote(relation.database) ~ '.information_schema.tables where table_schema = '
        ~ dbt.string_literal(dbt.escape_single_quotes(relation.schema | lower))
        ~ ' and table_name = ' ~ dbt.string_literal(dbt.escape_single_quotes(relation.identifier | lower))
    ).columns[0].values() | first | default(none) %}
    {% if found == 'VIEW' and not ungated %}
        {% do run_query('drop view if exists ' ~ relation) %}
    {% elif found not in (none, 'VIEW') and ungated %}
        {{ exceptions.raise_compiler_error(
            'Target `' ~ target.name ~ '` is in partition_gate.ungated_targets, but ' ~ relation ~ ' is a table, '
            ~ 'so it was left as it is. Give this target a schema of its own, or take it off the list.'
        ) }}
    {% endif %}
    {% set properties = dict({'partitioning': "array['_gate_business_date']"}, **(config.get('properties') or {})) %}
    {% call statement('main') %}
        {% if ungated %}
            create or replace view {{ relation }} as {{ sql }}
        {% else %}
            create table if not exists {{ relation }}
            with ({% for name, value in properties.items() %}{{ name }} = {{ value }}{{ ', ' if not loop.last }}{% endfor %})
            as select * from ({{ sql }}) with no data
        {% endif %}
    {% endcall %}

    {% do apply_grants(relation, config.get('grants'), should_revoke=found is not none) %}
    {{ run_hooks(post_hooks) }}
    {{ return({'relations': [relation]}) }}
{% endmaterialization %}
