-- Age, measured on the batch's own rows against the source's dbt thresholds.
{% from 'gate/rules/broken.sql' import broken %}
{% set per_partition = settings.freshness_per == 'partition' %}
{% set stale %}freshness in ('warn', 'error'), 'the newest is from ' || date_trunc('second', newest_at){% endset %}
{% call broken('gate_batches') %}
    ('STALE', {{ not per_partition }} and {{ stale }}),
    ('NO_TIMESTAMP', newest_at is null and not has_future_time, null)
{% endcall %}
union all
-- A partition with no rows to age is a completeness finding, not a freshness one.
{% call broken('gate_census') %}
    ('STALE', {{ per_partition }} and {{ stale }}),
    ('NO_TIMESTAMP', {{ per_partition }} and observed_row_count > 0 and newest_at is null and not has_future_time, null),
    ('FUTURE_TIMESTAMP', has_future_time,
        case when future_rows > 0 then 'rows from the future: ' || future_rows else 'in its completion' end)
{% endcall %}
