-- Each tenant that has landed rows, with its first and last business date up to today.
select tenant_id, min(business_date) as first_date, max(business_date) as last_date, current_date as today
from (
    select ({{ tenant }})::text as tenant_id, ({{ business_date }})::date as business_date from {{ relation }}
) as landed
where tenant_id is not null and business_date between '0001-01-01' and current_date
group by tenant_id
order by tenant_id
limit {{ most_tenants }};
