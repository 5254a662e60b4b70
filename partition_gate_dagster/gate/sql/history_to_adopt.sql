-- Every batch that has rows up to the date and is still to be adopted, and why it cannot be, if it cannot.
with landed as (
    select
        batch_id,
        {{ ledger }}.partition_key(tenant_id, business_date) as partition_key,
        business_date
    from ({{ landed }}) as landed_rows
    group by batch_id, tenant_id, business_date
),

published as (
    select batch_id, partition_key, state from {{ ledger }}.published_partition
    where feed = {{ feed }}
),

shared as (
    select partition_key
    from (select batch_id, partition_key from landed union select batch_id, partition_key from published) as claims
    where {{ exclusive }} and batch_id is not null
    group by partition_key
    having count(*) > 1
),

-- Adoption is for what the gate never had a manifest for, or holds for its age alone. It overrules no refusal.
refused as (
    select distinct batch.batch_id
    from {{ ledger }}.batch_status as batch
    inner join {{ ledger }}.finding_status as finding
        on batch.census_run_id = finding.gate_run_id and batch.batch_id = finding.batch_id
    inner join {{ ledger }}.batch_census
        on batch.census_run_id = batch_census.gate_run_id and batch.batch_id = batch_census.batch_id
    where
        batch.feed = {{ feed }}
        and finding.is_open
        and finding.reason <> 'STALE'
        and (batch_census.has_manifest or finding.reason = 'MANIFEST_ALTERED')
),

-- A run or a sweep that judges an adopted batch finds no manifest, and only another adoption can settle that.
adopted as (
    select
        batch.batch_id,
        batch.final_decision = 'REJECT_MANIFEST' and not batch_census.has_manifest as refused_since
    from {{ ledger }}.batch_status as batch
    inner join {{ ledger }}.batch_census
        on batch.census_run_id = batch_census.gate_run_id and batch.batch_id = batch_census.batch_id
    where
        batch.feed = {{ feed }}
        and batch.batch_id not in (select batch_id from published where state <> 'adopted')
        and batch.batch_id in (
            select batch_publication.batch_id
            from {{ ledger }}.batch_publication
            inner join {{ ledger }}.adoption on batch_publication.gate_run_id = adoption.gate_run_id
            where batch_publication.feed = {{ feed }}
        )
)

select
    landed.batch_id,
    case
        when landed.batch_id is null
            then 'its rows name none. Give them one with an expression for `batch`, such as a coalesce'
        when max(landed.business_date) > {{ last }} then 'it also has later rows'
        when landed.batch_id in (select batch_id from refused) then 'the gate has refused it against its manifest'
        when count(shared.partition_key) > 0 and adopted.refused_since is not true
            then 'another batch has one of its partitions, and `overlap` is not `append`'
    end as left_because
from landed
left join shared on landed.partition_key = shared.partition_key
left join adopted on landed.batch_id = adopted.batch_id
where adopted.refused_since or (landed.batch_id in (select batch_id from published)) is not true
group by landed.batch_id, adopted.refused_since
having
    min(landed.business_date) <= {{ last }}
    -- Adopted once, and wholly restated since.
    and (not adopted.refused_since and bool_and(landed.partition_key in (select partition_key from published)))
    is not true
order by landed.batch_id;
