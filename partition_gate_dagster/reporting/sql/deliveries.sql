-- One row a tenant, with an array for each batch's partition, the worst first. Times are seconds since the epoch.
-- A date that has no ordinal is given as text.
{% include 'reporting/marked.sql' %}

select
    tenant_id,
    json_agg(json_build_array(
        coalesce(to_json(day), to_json(business_date)),
        mark,
        batch_id,
        expected_row_count,
        observed_row_count,
        case when isfinite(delivery_deadline) then extract(epoch from delivery_deadline)::bigint end,
        case when isfinite(arrived_at) then extract(epoch from arrived_at)::bigint end,
        reasons,
        batch_reasons,
        declared_totals,
        observed_totals,
        usual_row_count
    ) order by mark) as deliveries
from marked
group by tenant_id;
