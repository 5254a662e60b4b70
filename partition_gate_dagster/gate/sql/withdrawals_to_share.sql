-- This feed's published partitions that stand withdrawn in another feed of the delivery, and were never withdrawn here.
with theirs as (
    select distinct on (batch_id, partition_key) batch_id, partition_key, withdrawn_by, reason
    from {{ ledger }}.standing_withdrawal
    inner join (select feed, batch_id, partition_key, state from {{ ledger }}.published_partition) as held
        using (feed, batch_id, partition_key)
    where feed = any({{ feeds }}::text[]) and feed <> {{ feed }} and held.state = 'withdrawn'
    order by batch_id asc, partition_key asc, withdrawal_id desc
)

select
    batch_id,
    withdrawn_by,
    reason,
    json_agg(json_build_object(
        'batch_id', batch_id, 'tenant_id', tenant_id, 'business_date', business_date::text, 'row_count', row_count
    )) as partitions
from theirs
inner join {{ ledger }}.published_partition as ours using (batch_id, partition_key)
where ours.feed = {{ feed }} and ours.row_count > 0 and (batch_id, partition_key) not in (
    select batch_id, partition_key
    from {{ ledger }}.withdrawal
    inner join {{ ledger }}.withdrawn_partition using (withdrawal_id)
    where feed = {{ feed }}
)
group by batch_id, withdrawn_by, reason;
