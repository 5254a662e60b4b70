{{ config(materialized='table') }}

select
    shipment_id,
    carrier_id,
    created_at,
    delivered_at,
    delivered_at is not null as is_delivered,
    {{ dbt.datediff('picked_up_at', 'delivered_at', 'hour') }} as transit_hours
from {{ ref('int_shipment_lifecycle') }}
