update {{ ledger }}.fault set
    ended_at = clock_timestamp(),
    ended_by = case when feed = any({{ judged }}::text[]) then 'judgement' else 'removal' end
where
    ended_at is null
    and (feed = any({{ judged }}::text[]) or (project = {{ project }} and feed <> all({{ declared }}::text[])));
