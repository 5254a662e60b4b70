-- The oldest business date with published rows that `landing_retention` has not settled, and its batches.
{% set clock %}now(){% endset %}
select
    business_date,
    array_agg(distinct batch_id) as batch_ids
from {{ ledger }}.published_partition
where feed = {{ feed }} and row_count > 0 and business_date is not null and not (
    {% include 'gate/is_past_retention.sql' %}
)
group by business_date
order by business_date
limit 1;
