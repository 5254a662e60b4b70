{#
    The rows of `relation` that an incremental model must merge: every delivery of each key that has one loaded since
    the model's newest, less the allowance for slow commits. A row with a NULL in its key cannot be merged, so no
    build selects it, and reconciliation reports it.
#}
{% macro newly_loaded(relation, key, loaded_at, allowance='3 hours', model_key=none, model_loaded_at=none) %}
    {% set keys, model_keys = partition_gate.key_pair(key, model_key) %}
    {% set model_loaded_at = model_loaded_at or loaded_at %}
    {% do partition_gate.require_a_merge() %}
    {# `reconcile --repair` sets this in memory, to a condition on the raw rows. #}
    {% set repair = execute and model.config.meta.get('partition_gate_repair') %}

    {% set newest = partition_gate.newest_load(model_loaded_at) | trim %}
    {% set since = partition_gate.earlier_by('allowance', allowance, newest) %}
    {% set recent -%}
        {{ relation }} where {{ partition_gate.at_or_after(loaded_at, since) }} or {{ loaded_at }} is null
    {%- endset %}

    {% if not is_incremental() %}
        select * from {{ relation }} where {{ partition_gate.has_no_null(keys) }}
    {% elif not repair %}
        select * from {{ relation }} where {{ partition_gate.key_is_among(keys, keys, recent) }}
    {% else %}
        {% set names = partition_gate.key_names(keys) %}
        with lost as (
            select * from {{ relation }}
            where {{ partition_gate.has_no_null(keys) }}
                and not {{ partition_gate.key_is_among(keys, model_keys, this) }}
                {% if repair != 'true' %}
                and {{ partition_gate.key_is_among(keys, keys, relation ~ ' where ' ~ repair) }}
                {% endif %}
        ),

        {# The keys with a recent delivery that the model has not merged. #}
        waiting as (
            select {{ names | join(', ') }}
            from (
                select {{ partition_gate.named_keys(keys) }}, {{ loaded_at }} as loaded, 1 as copies from {{ recent }}
                union all
                select {{ model_keys | join(', ') }}, {{ model_loaded_at }}, -1 from {{ this }}
                where {{ model_loaded_at }} >= {{ since }}
            ) as both_sides
            group by {{ names | join(', ') }}, loaded
            having sum(copies) > 0
        )

        select * from lost
        union all
        {# A lost row newer than the model's newest moves the watermark, which must not pass a waiting correction. #}
        select * from {{ relation }}
        where exists (select 1 from lost where {{ loaded_at }} > {{ newest }})
            and {{ partition_gate.key_is_among(keys, names, 'waiting') }}
            and not {{ partition_gate.key_is_among(keys, keys, 'lost') }}
    {% endif %}
{% endmacro %}


{% macro require_a_merge() %}
    {# These adapters append unless they are told otherwise, even with a `unique_key`. #}
    {% set default = 'append' if target.type in ('trino', 'spark', 'athena') else 'merge' %}
    {% if execute and config.get('materialized') == 'incremental' and (
        not config.get('unique_key')
        or (config.get('incremental_strategy') or default) in ('append', 'microbatch', 'insert_overwrite')
    ) %}
        {{ exceptions.raise_compiler_error(
            'newly_loaded reads rows again, so the model needs a `unique_key`, and the `incremental_strategy` merge '
            ~ 'or delete+insert.'
        ) }}
    {% endif %}
{% endmacro %}
