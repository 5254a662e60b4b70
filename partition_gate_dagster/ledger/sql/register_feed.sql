insert into {{ ledger }}.feed as known (feed, published_relation, settings)
values ({{ feed }}, {{ published_relation }}, {{ settings }})
on conflict (feed) do update set published_relation = excluded.published_relation, settings = excluded.settings
where (known.published_relation, known.settings) <> (excluded.published_relation, excluded.settings);
