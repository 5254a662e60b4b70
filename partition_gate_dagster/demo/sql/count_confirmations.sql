select count(*) from {{ shipments }} where is_delivered;
