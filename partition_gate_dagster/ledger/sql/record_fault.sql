insert into {{ ledger }}.fault as known (feed, project, error, owners)
values ({{ feed }}, {{ project }}, {{ error }}, {{ owners }})
on conflict (feed) where ended_at is null do update set
    project = excluded.project,
    error = excluded.error,
    owners = coalesce(excluded.owners, known.owners),
    last_seen_at = excluded.last_seen_at;
