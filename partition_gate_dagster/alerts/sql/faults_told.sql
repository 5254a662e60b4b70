-- Each fault that a destination has heard of, unless it has also heard of its end.
select
    fault.fault_id,
    fault.feed,
    fault.ended_by,
    alert.destination,
    clock_timestamp() - max(alert.sent_at) as age
from {{ ledger }}.fault
inner join {{ ledger }}.fault_alert as alert on fault.fault_id = alert.fault_id
where fault.project = {{ project }} or fault.feed = any({{ feeds }}::text[])
group by fault.fault_id, fault.feed, fault.ended_by, alert.destination
having not bool_or(alert.told = 'ended')
order by fault.feed, fault.fault_id;
