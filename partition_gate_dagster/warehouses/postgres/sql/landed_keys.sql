select
    {{ landing.batch.sql }}::text collate "default" as batch_id,
    {{ landing.tenant }}::text collate "default" as tenant_id,
    {{ landing.business_date }}::date as business_date
    {% for column in landing.key %}
    , {{ column.name | identifier }} as {{ ('key_' ~ loop.index) | identifier }}
    {% endfor %}
from {{ landing.relation }}
where {{ scope }}
