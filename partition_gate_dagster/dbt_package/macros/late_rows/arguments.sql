{# A key's columns in the raw table and in the model, as two lists. #}
{% macro key_pair(key, model_key) %}
    {% set keys = partition_gate.key_columns(key) %}
    {% set model_keys = partition_gate.key_columns(model_key) or keys %}
    {% if not keys or keys | length != model_keys | length %}
        {{ exceptions.raise_compiler_error('`key` must name one column or a list, and `model_key` as many.') }}
    {% endif %}
    {{ return((keys, model_keys)) }}
{% endmacro %}


{% macro key_columns(key) %}
    {% if key is not string %}
        {{ return(key or []) }}
    {% endif %}
    {{ return([key] if '(' in key or '"' in key else key.split(',') | map('trim') | select | list) }}
{% endmacro %}


{# `time` less a duration such as '3 hours'. `name` is the argument that gave the duration. #}
{% macro earlier_by(name, duration, time) %}
    {% set found = modules.re.fullmatch('([0-9]{1,6}) ?(s|m|h|d|(?:second|minute|hour|day)s?)', duration | string) %}
    {% if not found %}
        {{ exceptions.raise_compiler_error('`' ~ name ~ "` must be a duration such as '3 hours', not " ~ duration) }}
    {% endif %}
    {% set unit = {'s': 'second', 'm': 'minute', 'h': 'hour', 'd': 'day'}[found.group(2)[0]] %}
    {{ return('(' ~ dbt.dateadd(unit, -(found.group(1) | int), time) | trim ~ ')') }}
{% endmacro %}
