-- These change when a feed has news that belongs to no business date, such as an audit or a missing manifest.
select
    surveyed_at,
    (select max(judgement_id) from {{ ledger }}.judgement where feed = {{ feed }}) as judgement_id
from {{ ledger }}.feed
where feed = {{ feed }};
