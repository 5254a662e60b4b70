create schema if not exists freight;
drop table if exists freight.shipment_events;

create table freight.shipment_events (
    event_id text not null,
    event_timestamp timestamptz not null,
    event_type text not null,
    shipment_id bigint not null,
    carrier_id text not null,
    _fivetran_synced timestamptz not null
);
