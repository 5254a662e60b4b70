-- The project's feeds that the ledger knows: those named, or all.
select feed
from (
    select feed, project from {{ ledger }}.feed
    union
    select feed, project from {{ ledger }}.fault
    where ended_at is null
) as known
where
    coalesce(project, {{ project }}) = {{ project }}
    and ({{ not names }} or feed = any({{ names }}::text[]))
order by feed;
