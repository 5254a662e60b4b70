-- Every batch that has rows up to the date and is still to be adopted, and why it cannot be, if that is known already.
with landed as materialized (
    select
        batch_id,
        business_date,
        {{ ledger }}.partition_key(tenant_id, business_date) as partition_key
    from ({{ landed }}) as partitions
),

published as (
    select batch_id, partition_key, state from {{ ledger }}.published_partition
    where feed = {{ feed }}
),

superseded as materialized (
    select batch_id, partition_key from {{ ledger }}.partition_status
    where feed = {{ feed }} and outcome = 'superseded'
),

contested as (
    select partition_key
    from (
        select batch_id, partition_key from landed
        except
        select * from superseded
        union
        select batch_id, partition_key from published
        where state <> 'withdrawn'
    ) as claims
    where {{ exclusive }} and batch_id is not null
    group by partition_key
    having count(*) > 1
)

select
    coalesce(batch_id, '(no batch)') as batch_id,
    case
        when batch_id is null
            then 'its rows name none. Give them one with an expression for `batch`, such as a coalesce'
        when max(business_date) > {{ last }} then 'it also has later rows'
        when bool_or(partition_key in (select partition_key from contested))
            then 'another batch has one of its partitions, and `overlap` is not `append`'
    end as left_because
from landed
where batch_id is null or (
    batch_id not in (select batch_id from published where state in ('published', 'waived'))
    and batch_id not in (select batch_id from {{ ledger }}.batch_status where feed = {{ feed }} and published_whole)
    and (batch_id, partition_key) not in (select * from superseded)
)
group by landed.batch_id
having min(business_date) <= {{ last }}
order by landed.batch_id;
