-- An upsert of what has changed at the tills. With `half_of`, it stops half way through the south store's day.
insert into tills.sales (sale_id, store_id, sold_on)
select sale_id, store_id, sold_on
from tills.at_the_tills
{% if half_of %}
where not (store_id = 'south' and sold_on = {{ half_of }} and receipt > 100)
{% endif %}
on conflict (sale_id) do update set sold_on = excluded.sold_on, synced_at = now()
where sales.sold_on <> excluded.sold_on;
