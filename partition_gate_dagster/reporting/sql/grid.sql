-- One row a tenant. A partition that several batches share is as bad as the worst of them.
{% include 'reporting/marked.sql' %},

cells as (
    select
        tenant_id,
        min(day) as day,
        min(mark) as mark
    from marked
    group by tenant_id, business_date
)

select
    tenant_id,
    array_agg(day) as days,
    array_agg(mark) as marks
from cells
group by tenant_id;
