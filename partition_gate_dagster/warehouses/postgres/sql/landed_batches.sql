-- Every batch id in the landing table, and NULL if some row has none.
{% if indexed %}
-- Stepping through the index costs one probe a batch, however many rows there are.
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

select batch::text from stepped where batch is not null
union all
select null where exists (select from {{ relation }} where {{ batch }} is null and {{ kept }});
{% else %}
select batch::text from (select {{ batch }} as batch from {{ relation }} where {{ kept }} group by 1) as landed;
{% endif %}
