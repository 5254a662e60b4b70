-- The last publication that changed rows, and whether any since `after` did so on a date that Dagster does not show.
select
    coalesce(max(publication.publication_id), {{ after }}) as publication_id,
    bool_or((changed.business_date between {{ first }} and {{ last }}) is not true) is true as outside_calendar
from {{ ledger }}.publication
inner join {{ ledger }}.partition_change as changed on publication.publication_id = changed.publication_id
where publication.feed = {{ feed }} and publication.publication_id > {{ after }};
