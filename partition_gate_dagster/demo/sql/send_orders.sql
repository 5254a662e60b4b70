-- Two stores' orders with their items and manifests. One price of the south store is in cents.
create schema shop;

create table shop.orders (
    batch_id text, order_id int, store_id text, order_date date, loaded_at timestamptz default now()
);

create table shop.raw_order_items (
    batch_id text, order_id int, line int, quantity int, price numeric, loaded_at timestamptz default now()
);

create view shop.order_items as
select raw_order_items.*, orders.store_id, orders.order_date
from shop.raw_order_items
left join shop.orders using (batch_id, order_id);

create table shop.orders_manifest (batch_id text, tenant_id text, business_date date, expected_row_count bigint);

create table shop.order_items_manifest (like shop.orders_manifest, amount_total numeric);

insert into shop.orders_manifest values ('sales-1', 'north', {{ day }}, 1), ('sales-1', 'south', {{ day }}, 1);

insert into shop.order_items_manifest
values ('sales-1', 'north', {{ day }}, 2, 19.00), ('sales-1', 'south', {{ day }}, 1, 4.50);

insert into shop.orders values ('sales-1', 1, 'north', {{ day }}), ('sales-1', 2, 'south', {{ day }});

insert into shop.raw_order_items
values ('sales-1', 1, 1, 2, 4.50), ('sales-1', 1, 2, 1, 10.00), ('sales-1', 2, 1, 1, 450);
