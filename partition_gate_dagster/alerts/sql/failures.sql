-- How a message has failed since its destination last heard of an incident or a fault.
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
        union all
        select told.sent_at from {{ ledger }}.fault_alert as told
        inner join {{ ledger }}.fault on told.fault_id = fault.fault_id
        where fault.feed = {{ feed }} and told.destination = {{ destination }}
    );
