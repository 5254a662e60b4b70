-- Each batch id in the landing table, and NULL if some row has none, with its newest load time.
-- A batch whose rows are all `deleted` is listed for that time, but has not landed.
{% set relation, batch, kept = landing.relation, landing.batch.sql, landing.kept %}
{% if indexed %}
-- Stepping through the index costs a few probes a batch, however many rows there are.
{% set in_step %}from {{ relation }} where {{ batch }} = gate_step.gate_batch and {{ kept }}{% endset %}
with recursive stepped (batch) as (
    (select {{ batch }} from {{ relation }} where {{ batch }} is not null and {{ kept }} order by 1 limit 1)
    union all
    select (
        select {{ batch }} from {{ relation }}
        where {{ batch }} > gate_step.gate_batch and {{ kept }} order by 1 limit 1
    )
    from stepped as gate_step (gate_batch)
    where gate_step.gate_batch is not null
)

select
    gate_step.gate_batch::text as batch_id,
    {% if with_loads %}(select max({{ landing.loaded_at }}) {{ in_step }}){% else %}null{% endif %}::timestamptz
        as newest_load,
    {% if not_deleted %}
    exists(select {{ in_step }} and case when {{ batch }} = gate_step.gate_batch then {{ not_deleted }} end)
    {% else %}
    true
    {% endif %}
        as has_landed
from stepped as gate_step (gate_batch)
where
    gate_step.gate_batch is not null
    {% if batch_ids is not none %}
    and gate_step.gate_batch::text = any({{ batch_ids }}::text[])
    {% endif %}
{% if batch_ids is none %}
union all
select null, null, true
where exists (
    select from {{ relation }}
    where {{ batch }} is null and {{ kept }}{% if not_deleted %} and {{ not_deleted }}{% endif %}

)
{% endif %}
{% else %}
select
    {{ batch }}::text as batch_id,
    max({% if with_loads %}{{ landing.loaded_at }}{% else %}null{% endif %}::timestamptz) as newest_load,
    {% if not_deleted %}bool_or({{ not_deleted }}){% else %}true{% endif %} as has_landed
from {{ relation }}
where {{ scope }}
group by {{ batch }}
{% endif %}
