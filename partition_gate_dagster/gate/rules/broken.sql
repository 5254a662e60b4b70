{#
    Select the rules that the rows of a relation break. The call's body lists them as (reason, broken, detail).
    A condition that comes out NULL counts as broken: unknown is never a pass.
#}
{% macro broken(relation) %}
select
    batch_id,
    {% if relation == 'gate_batches' %}null::text{% else %}partition_key{% endif %} as partition_key,
    rule.reason,
    rule.detail::text as detail
from {{ relation | identifier }}
cross join lateral (values {{ caller() }}) as rule (reason, broken, detail)
where rule.broken is not false
{% endmacro %}
