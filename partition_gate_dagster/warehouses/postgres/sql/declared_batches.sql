select
    batch_id,
    min(business_date) as first_business_date,
    max(business_date) as last_business_date,
    min(coalesce(delivery_deadline, business_date::timestamptz)) as due_at,
    min(manifest_created_at) as declared_at
from ({{ declared }}) as declared
where batch_id is not null
group by batch_id
