-- `at_the_tills` is the producer's own system: about 200 sales a weekday in each store, and 60 at weekends.
create schema tills;

create table tills.at_the_tills as
select
    row_number() over (order by days.sold_on, stores.store_id, receipts.receipt) as sale_id,
    stores.store_id,
    days.sold_on::date as sold_on,
    receipts.receipt
from generate_series({{ last_day }}::date - 28, {{ last_day }}::date, interval '1 day') as days (sold_on)
cross join unnest(array['north', 'south']) as stores (store_id)
cross join generate_series(
    1, case when extract(isodow from days.sold_on) > 5 then 60 else 200 end + extract(day from days.sold_on)::int % 9
) as receipts (receipt);

create table tills.sales (
    sale_id bigint primary key,
    store_id text,
    sold_on date,
    is_deleted boolean default false,
    synced_at timestamptz default now()
);

create index on tills.sales (sold_on, synced_at);
