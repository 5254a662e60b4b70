select batch_id, tenant_id, business_date
from ({{ source }}) as partitions
where
    batch_id is not null
    and tenant_id = any({{ tenants }}::text[])
    and business_date between {{ first }} and {{ last }}
group by batch_id, tenant_id, business_date;
