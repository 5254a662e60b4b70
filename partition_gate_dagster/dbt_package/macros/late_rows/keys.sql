{#
    Keys are compared under names of our own. A subquery then hides none of the user's columns, so their relation
    needs no alias, and a key may be an expression.
#}
{% macro key_names(keys) %}
    {% set names = [] %}
    {% for _ in keys %}{% do names.append('_gate_key_' ~ loop.index) %}{% endfor %}
    {{ return(names) }}
{% endmacro %}


{% macro named_keys(keys, prefix='_gate_key_') -%}
    {% for key in keys %}{{ key }} as {{ prefix }}{{ loop.index }}{{ ', ' if not loop.last }}{% endfor %}
{%- endmacro %}


{% macro has_no_null(keys) -%}
    ({% for key in keys %}({{ key }}) is not null{{ ' and ' if not loop.last }}{% endfor %})
{%- endmacro %}


{# Whether this row's `keys` are among the `their_keys` of `rows`, which is a relation with or without a `where`. #}
{% macro key_is_among(keys, their_keys, rows) -%}
    exists (
        select 1 from (
            select {{ partition_gate.named_keys(their_keys, '_gate_other_') }} from {{ rows }}
        ) as _gate_others
        where {% for key in keys -%}
            _gate_others._gate_other_{{ loop.index }} = ({{ key }}){{ ' and ' if not loop.last }}
        {%- endfor %}
    )
{%- endmacro %}
