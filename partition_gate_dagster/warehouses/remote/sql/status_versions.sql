-- For each batch, a text that changes whenever its status does. That of a batch which stands whole, with
-- no waiver, changes only with a run, a publication or an erasure, so only the others' partitions are looked into.
with held as (
    select batch_id, count(*) as partitions, sum(row_count) as row_count, max(confirmed_by) as confirmed_by
    from {{ ledger }}.published_partition
    where feed = {{ feed }}
    group by batch_id
)

select
    batch.batch_id,
    md5(case
        when
            batch.published_whole
            and held.partitions = batch_census.partition_count
            and batch.batch_id not in (select batch_id from {{ ledger }}.waiver where feed = {{ feed }})
            then concat_ws(' ', batch.gate_run_id, held, erased.tenants)
        else (
            select coalesce(sum(hashtextextended(part::text, 0)), 0)::text
            from {{ ledger }}.partition_status as part
            where part.feed = {{ feed }} and part.batch_id = batch.batch_id
        )
    end) as version
from {{ ledger }}.batch_status as batch
cross join (select count(*) as tenants from {{ ledger }}.erasure where feed = {{ feed }}) as erased
left join held on batch.batch_id = held.batch_id
left join {{ ledger }}.batch_census
    on batch.census_run_id = batch_census.gate_run_id and batch.batch_id = batch_census.batch_id
where batch.feed = {{ feed }} and batch.batch_id is not null;
