update shop.raw_order_items set price = 4.50, loaded_at = now() where order_id = 2;
