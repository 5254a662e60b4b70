{{ config(
    materialized='incremental',
    pre_hook="{{ partition_gate.delete_changed_partitions(ref('published_batch')) }}"
) }}

with events as ({{ partition_gate.changed_partitions(ref('published_batch')) }})

select
    _gate_tenant_id,
    _gate_business_date,
    _partition_version,
    count(*) as events,
    sum(amount) as amount
from events
group by _gate_tenant_id, _gate_business_date, _partition_version
