-- How a message has failed since its destination last heard of an incident.
select
    count(*) as attempts,
    (array_agg(error order by failed_at desc))[1] as error,
    clock_timestamp() - max(failed_at) as since
from {{ ledger }}.alert_failure
where
    feed = {{ feed }} and destination = {{ destination }} and subject = {{ subject }}
    and failed_at > all(
        select sent_at from {{ ledger }}.alert
        where feed = {{ feed }} and destination = {{ destination }}
    );
