-- Withdrawals, their liftings and erasures that touch the scope, newest first.
with partitions as (
    select
        withdrawn_partition.*,
        ({% include 'reporting/in_scope.sql' %}) is true as in_scope
    from {{ ledger }}.withdrawn_partition
    {% if standing %}
    -- Its rows are still out: the withdrawal was not lifted, and no corrected rows have taken their place.
    where (withdrawal_id, partition_key) in (
        select max(withdrawn.withdrawal_id), partition_key
        from {{ ledger }}.standing_withdrawal as withdrawn
        inner join {{ ledger }}.published_partition as held using (feed, batch_id, partition_key)
        where feed = {{ feed }} and held.state = 'withdrawn'
        group by batch_id, partition_key
    )
    {% endif %}
),

taken as (
    select
        case when withdrawal.lifts then 'lifting' else 'withdrawal' end as kind,
        withdrawal.withdrawal_id as take_back_id,
        withdrawal.batch_id,
        coalesce(array_agg(distinct tenant_id) filter (where in_scope and tenant_id is not null), '{}') as tenant_ids,
        count(*) filter (where in_scope) as partition_count,
        (sum(row_count) filter (where in_scope))::bigint as row_count,
        withdrawal.withdrawn_by as signed_by,
        withdrawal.reason,
        withdrawal.withdrawn_at as happened_at
    from {{ ledger }}.withdrawal
    inner join partitions on withdrawal.withdrawal_id = partitions.withdrawal_id
    where withdrawal.feed = {{ feed }}
    group by withdrawal.withdrawal_id
    having bool_or(in_scope)

    union all

    select 'erasure', erasure_id, null, array[tenant_id], null, row_count, erased_by, reason, erased_at
    from {{ ledger }}.erasure
    where feed = {{ feed }} and ({{ not scope.tenants }} or tenant_id = any({{ scope.tenants }}::text[]))
)

select * from taken
{% if within %}
where happened_at > now() - {{ within }}
{% endif %}
order by happened_at desc;
