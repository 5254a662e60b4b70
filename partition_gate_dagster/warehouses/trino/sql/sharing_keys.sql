select landed.batch_id, landed.tenant_id, landed.business_date, min(published._gate_tenant_id) as other_tenant_id
from (
    select
        {% for column in landing.key %}
        {{ column.name | identifier }} as key_{{ loop.index }},
        {% endfor %}
        cast({{ landing.placing.batch }} as varchar) as batch_id,
        cast({{ landing.placing.tenant }} as varchar) as tenant_id,
        cast({{ landing.placing.business_date }} as date) as business_date
    from {{ rows }}
    where {{ landed | join(' and ') }}
) as landed
inner join (select * from {{ published }} where {{ staying | join(' and ') }}) as published
    on
        landed.batch_id = published._gate_batch_id
        {% for column in landing.key %}
        and landed.key_{{ loop.index }} = published.{{ column.name | identifier }}
        {% endfor %}
group by 1, 2, 3
