select
    now() as read_at,
    -- A run that finds nothing to judge leaves only the time of its survey.
    greatest(
        feed.surveyed_at, (select max(started_at) from {{ ledger }}.gate_run where feed = {{ feed }})
    ) as last_run_at,
    (
        select max(published_at) from {{ ledger }}.publication
        where
            feed = {{ feed }} and gate_run_id is not null
            and publication_id <= coalesce(feed.last_publication_id, publication_id)
    ) as last_published_at
from (values ({{ feed }})) as named (name)
left join {{ ledger }}.feed on named.name = feed.feed;
