with standing as (
    select * from {{ ledger }}.published_partition
    where feed = {{ feed }} and batch_id = any({{ batch_ids }}::text[])
    union
    select * from {{ ledger }}.published_partition
    where {{ settings.overlap != 'append' }} and feed = {{ feed }} and partition_key = any(array(
        select distinct partition_key from {{ ledger }}.census
        where gate_run_id = {{ gate_run_id }} and batch_id = any({{ batch_ids }}::text[])
    ))
)

select *, business_date::text as business_date from standing;
