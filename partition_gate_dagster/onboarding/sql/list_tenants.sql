-- Each tenant that has landed rows, with its first and last business date up to today.
select
    tenant_id,
    min(business_date) as first_date,
    max(business_date) as last_date,
    count(distinct business_date) as days_with_rows,
    current_date as today
from (
    select cast({{ tenant }} as varchar) as tenant_id, cast({{ business_date }} as date) as business_date
    from {{ relation }}
    where not coalesce(cast({{ deleted }} as boolean), false)
) as landed
where tenant_id is not null and business_date between date '0001-01-01' and current_date
group by tenant_id
order by tenant_id
limit {{ most_tenants }}
