{#
    Create the published table, empty, if it is missing, and apply its grants. Nothing here drops a published row or
    writes one, with --full-refresh or without: only the gate's publishing transaction does.
    In an ungated target the model is a view.
#}
{% materialization partition_gate_published, adapter='postgres' %}
    {% set ungated = partition_gate.is_ungated() %}
    {% set relation = this.incorporate(type='view' if ungated else 'table') %}
    {{ run_hooks(pre_hooks, inside_transaction=false) }}
    {{ run_hooks(pre_hooks, inside_transaction=true) }}

    {% set kind = partition_gate.relation_kind(relation) %}
    {% set kept = kind not in (none, 'v') and not ungated %}
    {% if ungated and kind not in (none, 'v') %}
        {% do partition_gate.refuse_if_gated(relation) %}
    {% endif %}
    {% call statement('main') %}
        {% if kept %}
            select 'kept as it is'
        {% else %}
            {% if kind %}drop {{ 'view' if kind == 'v' else 'table' }} {{ relation }} cascade;{% endif %}
            {% if ungated %}
                create view {{ relation }} as {{ sql }}
            {% elif ((model.config.meta or {}).get('partition_gate') or {}).get('partition_by') %}
                {# A partitioned table cannot be created from a query. The gate adds its children. #}
                create temporary table gate_shape on commit drop as select * from ({{ sql }}) as shape with no data;
                create table {{ relation }} (like gate_shape) partition by range (_gate_business_date)
            {% else %}
                create table {{ relation }} as select * from ({{ sql }}) as shape with no data
            {% endif %}
        {% endif %}
    {% endcall %}
    {% if kind and not kept %}
        {# The views that read it went too, and dbt must not look for them. #}
        {% do adapter.cache_dropped(relation) %}
    {% endif %}

    {% do apply_grants(relation, config.get('grants'), should_revoke=kept) %}
    {{ run_hooks(post_hooks, inside_transaction=true) }}
    {% do adapter.commit() %}
    {{ run_hooks(post_hooks, inside_transaction=false) }}
    {{ return({'relations': [relation]}) }}
{% endmaterialization %}


{# The catalog's `relkind`, or none. dbt's cache could be out of date, and a gate run does not fill it. #}
{% macro relation_kind(relation) %}
    {% set name = dbt.string_literal(dbt.escape_single_quotes(relation | string)) %}
    {{ return(run_query('select (select relkind::text from pg_class where oid = to_regclass(' ~ name ~ '))')[0][0]) }}
{% endmacro %}


{# Only a table that the gate has never used may give way to the view. The lock keeps it so until it is dropped. #}
{% macro refuse_if_gated(relation) %}
    {% call statement('lock') %}
        set local row_security = off;
        lock table {{ relation }} in share mode
    {% endcall %}
    {% set has_rows = run_query('select exists(select from ' ~ relation ~ ')')[0][0] %}
    {% set status = relation.incorporate(path={'identifier': relation.identifier ~ '_status'}) %}
    {% if has_rows or partition_gate.relation_kind(status) %}
        {{ exceptions.raise_compiler_error(
            'Target `' ~ target.name ~ '` is in partition_gate.ungated_targets, but the gate publishes to ' ~ relation
            ~ ', so it was left as it is. Give this target a schema of its own, or take it off the list. '
            ~ 'If the table is only a trial, drop it yourself.'
        ) }}
    {% endif %}
{% endmacro %}
