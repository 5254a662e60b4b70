{#
    A user's rendered test, with a CTE of the run's rows wherever it names the landing table as `scope.named`.
    The CTE takes the table's name, so that the test can still qualify columns by it, unless the test has a CTE of
    that name itself, which would hide ours.
#}
{% macro confined(code, scope) %}
    {% set re = modules.re %}
    {% set shadowed = re.search('(?i)\\b' ~ re.escape(scope.table) ~ '"?\\s+as(\\s+\\w+)*\\s*\\(', code) %}
    {% set stand_in = adapter.quote('gate_landing' if shadowed else scope.table) %}
    {% set mention = '(?<![\\w."])' ~ re.escape(scope.named) ~ '(?![\\w"])' %}
    {# Where the connection cannot be put on the pin, a mention of the whole table must name its snapshot. #}
    {% set whole_table = re.escape(scope.full_name) ~ '(?![\\w."])' %}

    with {{ stand_in }} as {{ partition_gate.inlined() }} (select * from {{ scope.relation }} where {{ scope.condition }})

    select * from (
        {{ re.split(whole_table, re.split(mention, code) | join(stand_in)) | join(scope.as_of or scope.full_name) }}
    ) as gate_test
{% endmacro %}
