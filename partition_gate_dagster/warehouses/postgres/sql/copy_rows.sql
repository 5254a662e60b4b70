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
    {{ landing.business_date }}::date as _gate_business_date,
    {{ publication_id }}
from {{ landing.relation }}
where {{ scope }}
{% if by_date %}
order by _gate_business_date
{% endif %};
