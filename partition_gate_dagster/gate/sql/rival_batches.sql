-- Sets of this run's batches that declare the same partition and cannot all publish it, oldest manifest first.
select distinct array_agg(batch_id order by manifest_created_at, batch_id) as batch_ids
from {{ ledger }}.census
where gate_run_id = {{ gate_run_id }} and declared and (batch_id, partition_key) not in (
    select batch_id, partition_key from {{ ledger }}.excuse
    where gate_run_id = {{ gate_run_id }}
)
group by partition_key
having
    count(*) > 1
    {% if replaces %}
    and count(distinct manifest_created_at) < count(*)
    {% endif %}
order by 1;
