-- gate_changes: the partitions to write, and those to withdraw.
analyze gate_cleared, gate_release;

create temporary table gate_owners on commit drop as
select
    owners.*,
    -- Its own batch's new revision no longer has it.
    owners.batch_id in (select batch_id from gate_cleared) and census.batch_id is null as dropped
from (
    select * from {{ ledger }}.published_partition
    where feed = {{ feed }} and batch_id = any(array(select batch_id from gate_cleared))
    {% if overlap != 'append' %}
    union
    select * from {{ ledger }}.published_partition
    where feed = {{ feed }} and partition_key = any(array(select distinct partition_key from gate_release))
    {% endif %}
) as owners
left join {{ ledger }}.census
    on
        census.gate_run_id = {{ gate_run_id }}
        and owners.batch_id = census.batch_id
        and owners.partition_key = census.partition_key
        and (census.declared or census.observed_row_count > 0);

{% if overlap != 'append' %}
-- An older batch never undoes a restatement, and a partition that nobody declared displaces nothing.
with claims as (
    select batch_id, partition_key, manifest_created_at, true as stands from gate_owners where not dropped
    union all
    select batch_id, partition_key, manifest_created_at, declared from gate_release
)

delete from gate_release
using claims
where
    gate_release.partition_key = claims.partition_key
    and gate_release.batch_id <> claims.batch_id
    and case
        when not gate_release.declared then claims.stands or claims.batch_id < gate_release.batch_id
        else {{ overlap == 'replace' }} and claims.manifest_created_at > gate_release.manifest_created_at
    end;
{% endif %}

-- The table's own rows are compared, not the ledger's word for them, so a partition changed by hand is mended.
create temporary table gate_held on commit drop as
select
    _gate_batch_id as batch_id,
    {{ ledger }}.partition_key(_gate_tenant_id, _gate_business_date) as partition_key,
    count(*) as row_count,
    sum({{ row_hash }}) as fingerprint
from {{ published }}
where
    _gate_batch_id = any({{ batch_ids }}::text[])
    and (
        _gate_business_date = any(array(select distinct business_date from gate_release))
        or _gate_business_date is null
    )
group by _gate_batch_id, _gate_tenant_id, _gate_business_date;

create temporary table gate_changes on commit drop as
select
    batch_id,
    partition_key,
    gate_release.tenant_id,
    gate_release.business_date,
    'written' as change,
    gate_release.observed_row_count as row_count,
    gate_release.fingerprint,
    gate_held.row_count is not null as has_old_rows
from gate_release
left join gate_owners using (batch_id, partition_key)
left join gate_held using (batch_id, partition_key)
where
    gate_owners.feed is null
    or gate_owners.row_count <> gate_release.observed_row_count
    or (coalesce(gate_held.row_count, 0), coalesce(gate_held.fingerprint, 0))
    <> (gate_release.observed_row_count, gate_release.fingerprint)

union all

select batch_id, partition_key, tenant_id, business_date, 'withdrawn', row_count, fingerprint, true
from gate_owners
where
    dropped
    -- Another batch restates it.
    or (
        {{ overlap == 'replace' }}
        and partition_key in (select partition_key from gate_release)
        and (batch_id, partition_key) not in (select batch_id, partition_key from gate_release)
    );

analyze gate_changes;

select
    gate_cleared.batch_id,
    gate_cleared.whole,
    batch_census.observed_row_count::bigint as landed_rows,
    count(*) filter (where gate_changes.change = 'written') as partitions_written,
    count(*) filter (where gate_changes.change = 'withdrawn') as partitions_withdrawn,
    coalesce(sum(gate_changes.row_count) filter (where gate_changes.change = 'written'), 0)::bigint as rows_written
from gate_cleared
inner join {{ ledger }}.batch_census
    on batch_census.gate_run_id = {{ gate_run_id }} and gate_cleared.batch_id = batch_census.batch_id
left join gate_changes on gate_cleared.batch_id = gate_changes.batch_id
group by gate_cleared.batch_id, gate_cleared.whole, batch_census.observed_row_count;
