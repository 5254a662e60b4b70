{# The staging model as it is commonly written. The demo runs it to lose rows; do not copy it. #}
{{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='event_id') }}

with ranked as (
    select *, row_number() over (partition by event_id order by _fivetran_synced desc) as newest_first
    from {{ source('freight', 'shipment_events') }}
    {% if is_incremental() %}
    where event_timestamp > (select max(event_timestamp) from {{ this }})
    {% endif %}
)

select
    event_id,
    event_timestamp,
    event_type,
    shipment_id,
    carrier_id,
    _fivetran_synced
from ranked
where newest_first = 1
