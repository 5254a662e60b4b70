{% set key_columns %}{% for _ in key %}{{ ('key_' ~ loop.index) | identifier }}{% if not loop.last %}, {% endif %}{% endfor %}{% endset %}
select distinct
    one.batch_id,
    one.tenant_id,
    one.business_date::text as business_date,
    other.batch_id as other_batch_id,
    other.tenant_id as other_tenant_id,
    other.business_date::text as other_business_date
from ({{ landed }}) as one
inner join ({{ landed }}) as other using ({{ key_columns }})
where one.batch_id < other.batch_id;
