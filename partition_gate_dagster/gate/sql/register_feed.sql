insert into {{ ledger }}.feed as known (feed, project, landing_relation, published_relation, settings)
values ({{ feed }}, {{ project }}, {{ landing_relation }}, {{ published_relation }}, {{ settings }})
on conflict (feed) do update set
    project = excluded.project,
    landing_relation = excluded.landing_relation,
    published_relation = excluded.published_relation,
    settings = excluded.settings
where
    (known.project, known.landing_relation, known.published_relation, known.settings)
    is distinct from (excluded.project, excluded.landing_relation, excluded.published_relation, excluded.settings);
