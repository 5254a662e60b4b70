{# A landing table's `partition_gate` block, with each setting as the SQL that reads it from a row. #}
{% macro feed_of(landing, columns) %}
    {% set source = partition_gate.landing_source() %}
    {% set settings = partition_gate.settings_of(source) %}
    {% set names = columns | map(attribute='name') | list %}

    {% set day = partition_gate.column_or_expression(settings.get('business_date', 'business_date'), names) %}
    {% set batch = settings.get('batch', 'batch_id') %}
    {% set deleted = settings.get('deleted') %}
    {% set key_names = partition_gate.listed(settings.get('key')) %}
    {% set totals = [] %}
    {% for written in (settings.get('totals') or {}).values() %}
        {% do totals.append(partition_gate.column_or_expression(written, names)) %}
    {% endfor %}

    {{ return({
        'batch': 'cast(' ~ day ~ ' as date)' if batch is none else partition_gate.column_or_expression(batch, names),
        'tenant': partition_gate.column_or_expression(settings.get('tenant', 'tenant_id'), names),
        'business_date': day,
        'loaded_at': partition_gate.column_or_expression(source.loaded_at_field, names),
        'key': columns | selectattr('name', 'in', key_names) | list,
        'totals': totals,
        'not_deleted': 'not coalesce(cast(' ~ partition_gate.column_or_expression(deleted, names) ~ ' as boolean), false)'
            if deleted else 'true',
    }) }}
{% endmacro %}


{# The source table of the census or published model that is being compiled. A census also reads control tables. #}
{% macro landing_source() %}
    {% set sources = graph.sources.values() | selectattr('unique_id', 'in', model.depends_on.nodes) | list %}
    {% set named = sources | selectattr('name', 'equalto', model.name[:-('_census' | length)]) | list %}
    {{ return((named or sources) | first) }}
{% endmacro %}


{% macro settings_of(source) %}
    {{ return((source.config.meta or {}).get('partition_gate') or source.meta.get('partition_gate') or {}) }}
{% endmacro %}


{# A setting that is a name or a list of names. #}
{% macro listed(names) %}
    {{ return(([names] if names is string else names or []) | map('trim') | list) }}
{% endmacro %}


{# The line break ends any comment in an expression. #}
{% macro column_or_expression(written, names) %}
    {{ return(partition_gate.quoted(written | trim) if written | trim in names else '(' ~ written ~ '\n)') }}
{% endmacro %}


{# Outside a gate run. In one, the gate names the columns, because it records what each fingerprint covers. #}
{% macro columns_of(relation) %}
    {% set columns = [] %}
    {% for column in adapter.get_columns_in_relation(relation) %}
        {% do columns.append({'name': column.name, 'base_type': column.dtype, 'has_binary_form': true}) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}
