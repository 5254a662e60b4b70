-- A column that the table does not have yet would be NULL in the rows that it holds.
select
    _gate_batch_id as batch_id,
    _gate_tenant_id as tenant_id,
    _gate_business_date as business_date,
    count(*) as row_count,
    max(_publication_id) as publication_id,
    sum(cast({{ row_hash }} as decimal(19, 0))) as fingerprint
from (
    select
        {% for column in selected %}
        {{ column }},
        {% endfor %}
        _gate_batch_id, _gate_tenant_id, _gate_business_date, _publication_id
    from {{ published }}
    where _gate_batch_id is not null and {{ scope }}
)
group by 1, 2, 3
