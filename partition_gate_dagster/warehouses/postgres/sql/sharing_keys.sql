select
    landed.batch_id,
    landed.tenant_id,
    landed.business_date,
    min(published._gate_tenant_id) as other_tenant_id
from (
    select
        {{ landing.batch.sql }}::text collate "default" as batch_id,
        {{ landing.tenant }}::text collate "default" as tenant_id,
        {{ landing.business_date }}::date as business_date
        {% for column in key %}
        , {{ column.name | identifier }} as {{ ('key_' ~ loop.index) | identifier }}
        {% endfor %}
    from {{ landing.relation }}
    where {{ landed }}
) as landed
inner join (select * from {{ published }} where {{ staying }}) as published
    on
        landed.batch_id = published._gate_batch_id
        {% for column in key %}
        and landed.{{ ('key_' ~ loop.index) | identifier }} = published.{{ column.name | identifier }}
        {% else %}
        and false
        {% endfor %}
group by landed.batch_id, landed.tenant_id, landed.business_date
