-- The other batches that have one of the listed tenants and dates. Once its restatement is dropped, they owe it again.
with dropped as (
    select batch_id, business_date, {{ ledger }}.partition_key(tenant_id, business_date) as partition_key
    from {{ listed }}
),

around as materialized (
    select batch.batch_id, batch.census_run_id
    from {{ ledger }}.batch_status as batch
    inner join {{ ledger }}.batch_census as measured
        on batch.census_run_id = measured.gate_run_id and batch.batch_id = measured.batch_id
    where batch.feed = {{ feed }} and exists (
        select from dropped
        where dropped.business_date between measured.first_business_date and measured.last_business_date
    )
)

select distinct around.batch_id
from around
inner join {{ ledger }}.census on around.census_run_id = census.gate_run_id and around.batch_id = census.batch_id
inner join dropped on census.partition_key = dropped.partition_key and census.batch_id <> dropped.batch_id;
