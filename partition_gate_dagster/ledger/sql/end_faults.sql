update {{ ledger }}.fault set
    ended_at = clock_timestamp(),
    ended_by = case when feed = any({{ judged }}::text[]) then 'judgement' else 'removal' end
where
    ended_at is null
    and (feed = any({{ judged }}::text[]) or (project = {{ project }} and feed <> all({{ declared }}::text[])));

update {{ ledger }}.feed set is_removed = not is_removed
where project = {{ project }} and is_removed = (feed = any({{ declared }}::text[]));
