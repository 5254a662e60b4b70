-- What each destination knows of each batch: the decisions since it last heard of a resolution, and every waiver's end.
with alerts as (
    select
        *,
        alert_id > coalesce(max(alert_id) filter (where told = 'resolved') over (partition by destination, batch_id), 0)
            as stands
    from {{ ledger }}.alert
    where feed = {{ feed }}
)

select
    destination,
    batch_id,
    coalesce(array_agg(distinct told) filter (where stands), '{}') as decisions,
    coalesce(array_agg(distinct waiver_id) filter (where waiver_id is not null), '{}') as waiver_ids,
    clock_timestamp() - max(sent_at) as age
from alerts
left join lateral unnest(waiver_ids) as waiver_id on true
group by destination, batch_id
having bool_or(stands or waiver_id is not null)
order by destination, batch_id;
