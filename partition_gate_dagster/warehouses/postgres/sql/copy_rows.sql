insert into {{ published }} (
    {% for column in landing.columns %}
    {{ column.name | identifier }},
    {% endfor %}
    _gate_batch_id, _gate_tenant_id, _gate_business_date, _publication_id
)
select
    {% for column in landing.columns %}
    {{ column.name | identifier }},
    {% endfor %}
    {{ landing.batch.sql }}::text,
    {{ landing.tenant }}::text,
    {{ landing.business_date }}::date,
    {{ publication_id }}
from {{ landing.relation }}
where
    {{ scope }}
    {% if not every_partition %}
    and (
        {{ landing.batch.sql }}::text collate "default",
        {{ ledger }}.partition_key({{ landing.tenant }}::text collate "default", {{ landing.business_date }}::date)
    ) in (select batch_id, partition_key from gate_changes where change = 'written')
    {% endif %};
