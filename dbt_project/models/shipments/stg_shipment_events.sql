{{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='event_id') }}

with deliveries as (
    {{ partition_gate.newly_loaded(source('freight', 'shipment_events'), key='event_id', loaded_at='_fivetran_synced') }}
),

ranked as (
    select *, row_number() over (partition by event_id order by _fivetran_synced desc) as newest_first
    from deliveries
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
