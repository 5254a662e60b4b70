{#
    Confines a user's test to the rows of the batches that are being judged. See project/dbt_nodes.py.
    Whatever could leave the test reading other rows is an error, which makes the decision UNKNOWN.
#}

{# The rendered test, with a CTE of those rows in place of each landing table. `tested` is a generic test's `model`. #}
{% macro confined(code, tested) %}
    {% set run, re = partition_gate.gate_run(), modules.re %}
    {% set own = run.tables[0] %}
    {% if run.generic
        and (own.condition if run.by_where else partition_gate.tested_table() | string) not in tested | string %}
        {% do partition_gate.refuse_unconfined(
            own, "The project's own `get_where_subquery` drops the table or its `where`."
        ) %}
    {% endif %}
    {% if run.by_where %}
        {{ return(code) }}
    {% endif %}

    {% set built = namespace(code=code, ctes=[]) %}
    {% for table in run.tables %}
        {% set spelling = partition_gate.source_spelling(table) %}
        {% set named = partition_gate.tested_table() | string if run.generic else spelling %}
        {% set parts = partition_gate.split_at(named, built.code) %}
        {% set by_hand = '(?i)\\b' ~ re.escape(table.schema) ~ '"?\\s*\\.\\s*"?'
            ~ re.escape(table.identifier) ~ '\\b' %}
        {% if parts | length == 1 and re.search(by_hand, partition_gate.split_at(spelling, built.code) | join) %}
            {% do partition_gate.refuse_unconfined(
                table, 'The test spells its name another way. Print `model` or `source(...)` as it is.'
            ) %}
        {% endif %}

        {# The CTE takes the table's name, if that is free, so that the test can still qualify columns by it. #}
        {% set taken = '(?i)\\b' ~ re.escape(table.identifier) ~ '"?\\s+as(\\s+\\w+)*\\s*\\(' %}
        {% set stand_in = adapter.quote(
            'gate_landing_' ~ loop.index if re.search(taken, code ~ built.ctes | join) else table.identifier
        ) %}
        {% do built.ctes.append(
            stand_in ~ ' as ' ~ partition_gate.inlined() ~ ' (select * from ' ~ table.relation ~ ' where ' ~ table.condition ~ ')'
        ) %}
        {# Where the connection cannot be put on the pin, a mention of the whole table must name its snapshot. #}
        {% set built.code = partition_gate.split_at(spelling, parts | join(stand_in)) | join(table.as_of or spelling) %}
    {% endfor %}

    with {{ built.ctes | join(',\n') }}

    select * from (
        {{ built.code }}
    ) as gate_test
{% endmacro %}


{# A generic test's `model`. It is spelt unlike `source(...)`, so that any other mention stays the whole table. #}
{% macro tested_table() %}
    {% set run = partition_gate.gate_run() %}
    {% set table = run.tables[0] %}
    {% set with_database = partition_gate.source_spelling(table) != table.full_name %}
    {% if run.by_where and table.as_of %}
        {{ return(table.relation) }}
    {% endif %}
    {{ return(builtins.source(*table.source).include(database=with_database)) }}
{% endmacro %}


{# What `source(...)` prints for the table. A project may have its own, which often leaves the database out. #}
{% macro source_spelling(table) %}
    {% set spelling = source(*table.source) | string | trim %}
    {% if spelling not in (table.full_name, table.short_name) %}
        {% do partition_gate.refuse_unconfined(
            table, "The project's own `source()` gives " ~ spelling ~ ' for it. Have it return `builtins.source(...)` for this table.'
        ) %}
    {% endif %}
    {{ return(spelling) }}
{% endmacro %}


{% macro split_at(name, code) %}
    {{ return(modules.re.split('(?<![\\w."])' ~ modules.re.escape(name) ~ '(?![\\w"])', code)) }}
{% endmacro %}


{% macro refuse_unconfined(table, cause) %}
    {% do exceptions.raise_compiler_error(
        'The gate cannot confine this test to one batch of ' ~ table.short_name ~ '. ' ~ cause
        ~ ' Or give the test `meta: {partition_gate: {ignore: true}}`.'
    ) %}
{% endmacro %}
