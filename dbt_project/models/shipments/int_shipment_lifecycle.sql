{{ config(materialized='table') }}

select
    shipment_id,
    min(carrier_id) as carrier_id,
    min(case when event_type = 'created' then event_timestamp end) as created_at,
    min(case when event_type = 'picked_up' then event_timestamp end) as picked_up_at,
    min(case when event_type = 'delivered' then event_timestamp end) as delivered_at,
    count(*) as event_count
from {{ ref('stg_shipment_events') }}
group by shipment_id
