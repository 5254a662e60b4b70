-- Age, measured on the batch's own rows against the source's dbt thresholds.
{% from 'gate/rules/broken.sql' import broken %}
{% set per_partition = settings.freshness_per == 'partition' %}
{% set stale %}freshness in ('warn', 'error'), 'the newest is from ' || date_trunc('second', newest_at){% endset %}
{% call broken('gate_batches') %}
    ('STALE', {{ not per_partition }} and {{ stale }}),
    -- A roster's holiday has no rows to age. Its lines have a minimum of 0 and no deadline.
    -- Nor has a batch that is left with only partitions that went out empty, as after an erasure.
    ('NO_TIMESTAMP',
        newest_at is null and not has_future_time and batch_id not in (
            select batch_id from gate_census
            group by batch_id
            having bool_and((state = 'published' and published_row_count + observed_row_count = 0) is true)
        ) and not (
            {{ has_roster and settings.counts == 'at_least' }} and has_manifest and observed_row_count = 0
            and batch_id not in (
                select batch_id from gate_declared where expected_row_count <> 0 or delivery_deadline is not null
            )
        ),
        null)
{% endcall %}
union all
-- A partition with no rows to age is a completeness finding, not a freshness one.
{% call broken('gate_census') %}
    ('STALE', {{ per_partition }} and {{ stale }}),
    ('NO_TIMESTAMP', {{ per_partition }} and observed_row_count > 0 and newest_at is null and not has_future_time, null),
    ('FUTURE_TIMESTAMP', has_future_time,
        case when future_rows > 0 then 'rows from the future: ' || future_rows else 'in its completion' end)
{% endcall %}
