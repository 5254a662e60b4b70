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
where {{ scope }};
