{#
    dbt refuses to parse a project on an adapter for which a dispatched macro has no version, even if no model calls
    it. These let a project on any adapter install the package for the late-row macros. Naming `varargs` lets
    a macro take any arguments.
#}
{% macro refuse_adapter(arguments) %}
    {{ exceptions.raise_compiler_error(
        'A gated feed needs PostgreSQL or Trino, and target `' ~ target.name ~ '` is on ' ~ target.type ~ '.'
    ) }}
{% endmacro %}

{% macro default__partition_gate_as_exact_number() %}{{ partition_gate.refuse_adapter(varargs) }}{% endmacro %}
{% macro default__partition_gate_as_text() %}{{ partition_gate.refuse_adapter(varargs) }}{% endmacro %}
{% macro default__partition_gate_as_time() %}{{ partition_gate.refuse_adapter(varargs) }}{% endmacro %}
{% macro default__partition_gate_inlined() %}{{ partition_gate.refuse_adapter(varargs) }}{% endmacro %}
{% macro default__partition_gate_key_hash() %}{{ partition_gate.refuse_adapter(varargs) }}{% endmacro %}
{% macro default__partition_gate_microseconds_before_2200() %}{{ partition_gate.refuse_adapter(varargs) }}{% endmacro %}
{% macro default__partition_gate_roster_lines() %}{{ partition_gate.refuse_adapter(varargs) }}{% endmacro %}
{% macro default__partition_gate_roster_text() %}{{ partition_gate.refuse_adapter(varargs) }}{% endmacro %}
{% macro default__partition_gate_row_hash() %}{{ partition_gate.refuse_adapter(varargs) }}{% endmacro %}
{% macro default__partition_gate_same_value() %}{{ partition_gate.refuse_adapter(varargs) }}{% endmacro %}
{% macro default__partition_gate_summable() %}{{ partition_gate.refuse_adapter(varargs) }}{% endmacro %}
{% macro default__partition_gate_verdict_findings() %}{{ partition_gate.refuse_adapter(varargs) }}{% endmacro %}
