select
    cast({{ placing.batch }} as varchar) as batch_id,
    cast({{ placing.tenant }} as varchar) as tenant_id,
    cast({{ placing.business_date }} as date) as business_date,
    count(*) as row_count,
    sum(cast({{ row_hash }} as decimal(19, 0))) as fingerprint,
    bool_or({% for name in uncovered %}{{ name | identifier }} is not null or {% endfor %}false) as has_uncovered_value
from {{ rows }}
where {{ scope }}
group by 1, 2, 3
