-- A column that the table does not have yet would be NULL in the rows that it holds.
select
    _gate_batch_id as batch_id,
    _gate_tenant_id as tenant_id,
    _gate_business_date as business_date,
    count(*) as row_count,
    max(_publication_id) as publication_id,
    sum({{ row_hash }}::bigint) as fingerprint
from (
    select
        {% for column in selected %}
        {{ column }},
        {% endfor %}
        _gate_batch_id, _gate_tenant_id, _gate_business_date, _publication_id
    from {{ published }}
    where _gate_batch_id is not null and {{ scope }}
) as published
group by _gate_batch_id, _gate_tenant_id, _gate_business_date
