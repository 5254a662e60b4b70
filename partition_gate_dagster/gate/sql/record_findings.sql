-- Apply the rules, and append what they find to the ledger.
-- Each file under rules/ selects (batch_id, partition_key, reason, detail); a NULL key means the whole batch.
insert into {{ ledger }}.finding (
    gate_run_id, batch_id, tenant_id, business_date, verdict, reason, severity,
    expected_row_count, observed_row_count, detail, overdue, published_before
)
with found as (
    {% for verdict in ['manifest', 'freshness', 'completeness', 'rows'] %}
    select {{ verdict }} as verdict, * from (
        {% include 'gate/rules/' + verdict + '.sql' %}
    ) as broken
    {% if not loop.last %}union all{% endif %}
    {% endfor %}
),

-- Age holds only a partition's first publication, so a batch is past that while no new partition has rows.
published as (
    select batch_id, bool_or(published_before) and bool_and(published_before or observed_row_count = 0) as before
    from gate_census
    group by batch_id
)

select
    {{ gate_run_id }},
    batch_id,
    census.tenant_id,
    census.business_date,
    found.verdict,
    found.reason,
    case
        when found.verdict <> 'freshness' then 'fail'
        when found.reason = 'STALE' then coalesce(census.freshness, batch.freshness)
        else 'error'
    end,
    census.expected_row_count,
    census.observed_row_count,
    found.detail,
    -- What has no deadline is due at once.
    (
        case when partition_key is null then batch.first_deadline else census.delivery_deadline end
        <= statement_timestamp()
    ) is not false,
    coalesce(census.published_before, published.before, false)
from found
left join gate_census as census using (batch_id, partition_key)
left join gate_batches as batch using (batch_id)
left join published using (batch_id)
-- The rules on manifest lines also see the lines of partitions and batches that are not judged.
where batch_id is null or (batch.has_manifest is not null and (partition_key is null or census.declared is not null))
order by batch_id, census.business_date nulls first, census.tenant_id nulls first, found.reason;
