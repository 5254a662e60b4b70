-- Loads what Kafka delivered before it replayed its backlog, or the backlog and all since.
with events as (
    select
        'evt-' || shipment_id || '-' || step.number as event_id,
        {{ outage.first_event_at }}::timestamptz
            + interval '1 day' * shipment_id / {{ outage.shipments_a_day }} + step.after as event_timestamp,
        step.event_type,
        shipment_id,
        'carrier_' || shipment_id % 5 + 1 as carrier_id
    from generate_series(1, {{ outage.shipments_a_day * outage.days }}) as shipment_id
    cross join (
        values
            (1, 'created', interval '0 hours'),
            (2, 'picked_up', interval '6 hours'),
            (3, 'in_transit', interval '20 hours'),
            (4, 'delivered', interval '40 hours')
    ) as step (number, event_type, after)
),

routed as (
    select
        *,
        -- One carrier's Kafka partition stayed up.
        event_timestamp >= {{ outage.began_at }} and event_timestamp < {{ outage.ended_at }}
            and carrier_id <> 'carrier_5' as is_delayed
    from events
    where event_timestamp < {{ outage.now }}::timestamptz - interval '5 minutes'
),

deliveries as (
    select
        routed.*,
        case
            when is_delayed
                then {{ outage.replayed_at }}::timestamptz + interval '5 minutes' * (shipment_id * 7 % 24 + attempt)
            else date_bin('5 minutes', event_timestamp, {{ outage.first_event_at }}::timestamptz) + interval '5 minutes'
        end as synced_at
    from routed
    inner join (values (1), (2)) as attempts (attempt) on attempt = 1 or (is_delayed and shipment_id % 100 = 0)
)

insert into freight.shipment_events
select event_id, event_timestamp, event_type, shipment_id, carrier_id, synced_at
from deliveries
where (synced_at > {{ outage.replayed_at }}) = {{ replayed }};

analyze freight.shipment_events;
