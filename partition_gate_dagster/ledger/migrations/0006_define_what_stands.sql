-- What stands, for every command and view. Consumers read through these views, so none calls a function of ours.

-- A finding is open unless something accepts it now: a waiver's end reopens it with no new run.
create or replace view {{ ledger }}.finding_status as
select
    finding.*,
    acceptance.accepted_by,
    acceptance.waiver_id,
    acceptance.finding_id is null or coalesce(waiver.state <> 'active', false) as is_open
from {{ ledger }}.finding
left join {{ ledger }}.acceptance on finding.finding_id = acceptance.finding_id
left join {{ ledger }}.waiver_status as waiver on acceptance.waiver_id = waiver.waiver_id
where finding.tenant_id is null or finding.tenant_id not in (select tenant_id from {{ ledger }}.erasure) or not exists (
    select
    from {{ ledger }}.erasure
    inner join {{ ledger }}.gate_run on erasure.feed = gate_run.feed
    where gate_run.gate_run_id = finding.gate_run_id and erasure.tenant_id = finding.tenant_id
);

-- The batches of which something has gone out. Rows that were found after a restore have no publication of their own.
create view {{ ledger }}.released_batch as
select feed, batch_id from {{ ledger }}.batch_publication
union all
select feed, batch_id from {{ ledger }}.published_partition;

-- The judgements that can stand. An audit speaks only for a batch of which nothing has gone out.
create view {{ ledger }}.binding_judgement as
select judgement.*
from {{ ledger }}.judgement
inner join {{ ledger }}.gate_run on judgement.gate_run_id = gate_run.gate_run_id
where not gate_run.audit_only or not exists (
    select from {{ ledger }}.released_batch
    where released_batch.feed = judgement.feed and released_batch.batch_id = judgement.batch_id
    -- Keeps this a lookup: hashed, it would read every published partition.
    offset 0
);

-- One row a batch: the judgement that stands. A NULL batch is a finding about the feed as a whole.
create or replace view {{ ledger }}.batch_status as
select
    newest.*,
    gate_run.audit_only,
    seal.evidence,
    -- An UNKNOWN run may have measured nothing; the partitions are then those last measured.
    (
        select earlier.gate_run_id
        from {{ ledger }}.binding_judgement as earlier
        inner join {{ ledger }}.batch_census
            on earlier.gate_run_id = batch_census.gate_run_id and earlier.batch_id = batch_census.batch_id
        where earlier.feed = newest.feed and earlier.batch_id = newest.batch_id
        order by earlier.judgement_id desc
        limit 1
    ) as census_run_id,
    -- A run that a person starts judges now; after one, no partition of the batch waits for its deadline.
    newest.final_decision not in ('UNKNOWN', 'REJECT_MANIFEST') and not exists (
        select
        from {{ ledger }}.binding_judgement as earlier
        inner join {{ ledger }}.gate_run as earlier_run on earlier.gate_run_id = earlier_run.gate_run_id
        where earlier.feed = newest.feed and earlier.batch_id = newest.batch_id and not earlier_run.automatic
    ) as may_wait,
    -- This judgement went out whole, and nothing has been withdrawn from it, lost or found since.
    newest.final_decision in ('PUBLISH', 'ADOPT') and exists (
        select
        from {{ ledger }}.batch_publication as published
        where
            published.feed = newest.feed
            and published.batch_id = newest.batch_id
            and published.gate_run_id = newest.gate_run_id
            and published.whole
            and not exists (
                select
                from {{ ledger }}.publication as later
                inner join {{ ledger }}.partition_change on later.publication_id = partition_change.publication_id
                where
                    later.feed = newest.feed
                    and later.gate_run_id is null
                    and later.publication_id > published.publication_id
                    and partition_change.batch_id = newest.batch_id
                    and partition_change.cause is distinct from 'erase'
            )
    ) as published_whole
from (
    select distinct on (feed, batch_id) *
    from {{ ledger }}.binding_judgement
    order by feed asc, batch_id asc, judgement_id desc
) as newest
inner join {{ ledger }}.gate_run on newest.gate_run_id = gate_run.gate_run_id
inner join {{ ledger }}.feed on newest.feed = feed.feed
left join {{ ledger }}.seal on newest.gate_run_id = seal.gate_run_id
where
    (newest.batch_id is not null or newest.judged_at >= feed.surveyed_at)
    and not exists (select from {{ ledger }}.retirement where retirement.judgement_id = newest.judgement_id);

create index on {{ ledger }}.publication (feed, publication_id) where gate_run_id is null;

-- The partitions of a census for which another batch stands: a newer one under `overlap: replace`, or, where the
-- manifests' times do not say, one that has already taken the partition from this batch.
create view {{ ledger }}.superseded_partition as
select
    census.gate_run_id,
    census.batch_id,
    census.partition_key
from {{ ledger }}.census
inner join {{ ledger }}.batch_census
    on census.gate_run_id = batch_census.gate_run_id and census.batch_id = batch_census.batch_id
inner join {{ ledger }}.gate_run on census.gate_run_id = gate_run.gate_run_id
inner join {{ ledger }}.feed on gate_run.feed = feed.feed
where feed.settings ->> 'overlap' <> 'append' and (
    select
        not bool_or(holder.batch_id = census.batch_id) and bool_or(case
            when feed.settings ->> 'overlap' = 'replace' and holder.manifest_created_at <> census.manifest_created_at
                then holder.manifest_created_at > least(census.manifest_created_at, batch_census.measured_at)
            else holder.batch_id <> census.batch_id and exists (
                select
                from {{ ledger }}.partition_change as went_out
                inner join {{ ledger }}.publication on went_out.publication_id = publication.publication_id
                where
                    publication.feed = feed.feed
                    and went_out.batch_id = census.batch_id
                    and went_out.business_date = census.business_date
                    and left(went_out.tenant_id, 100) = left(census.tenant_id, 100)
                    and went_out.tenant_id = census.tenant_id
            )
        end)
    from {{ ledger }}.published_partition as holder
    where holder.feed = feed.feed and holder.partition_key = census.partition_key
);

-- The rows that were taken back, and may not go out again.
create view {{ ledger }}.standing_withdrawal as
select
    withdrawal.feed,
    withdrawal.batch_id,
    withdrawal.withdrawn_by,
    withdrawal.reason,
    withdrawal.withdrawn_at,
    withdrawn.*
from {{ ledger }}.withdrawal
inner join {{ ledger }}.withdrawn_partition as withdrawn on withdrawal.withdrawal_id = withdrawn.withdrawal_id
where not withdrawal.lifts and not exists (
    select
    from {{ ledger }}.withdrawal as lifting
    inner join {{ ledger }}.withdrawn_partition as lifted on lifting.withdrawal_id = lifted.withdrawal_id
    where
        lifting.lifts
        and lifting.feed = withdrawal.feed
        and lifting.batch_id = withdrawal.batch_id
        and lifting.withdrawal_id > withdrawal.withdrawal_id
        and lifted.partition_key = withdrawn.partition_key
);

-- One row for each partition of each batch. `outcome` is how its own checks stand (passed, waiting, failed,
-- superseded); `state` is what a consumer has of it.
create or replace view {{ ledger }}.partition_status as
select
    batch.feed,
    batch.batch_id,
    batch.final_decision,
    batch.gate_run_id,
    batch.census_run_id,
    batch.judged_at,
    batch.evidence,
    batch.problems,
    part.*
from {{ ledger }}.batch_status as batch
cross join lateral (
    with measured as (
        select *
        from {{ ledger }}.census
        where
            gate_run_id = batch.census_run_id
            and batch_id = batch.batch_id
            and (tenant_id in (select tenant_id from {{ ledger }}.erasure where feed = batch.feed)) is not true
    ),

    holding as (
        select *
        from {{ ledger }}.published_partition
        where feed = batch.feed and batch_id = batch.batch_id
    ),

    excused as (
        select
            partition_key,
            why
        from {{ ledger }}.excuse
        where gate_run_id = batch.census_run_id and batch_id = batch.batch_id
    ),

    open_findings as materialized (
        select
            tenant_id,
            business_date,
            reason
        from {{ ledger }}.finding_status
        where gate_run_id = batch.census_run_id and batch_id = batch.batch_id and is_open
    ),

    own as (
        select
            tenant_id,
            business_date,
            array_agg(distinct reason) as reasons
        from open_findings
        where tenant_id is not null
        group by tenant_id, business_date
    ),

    -- Full joins are always hashed, whatever the planner takes the sizes to be.
    joined as (
        select
            partition_key,
            coalesce(measured.tenant_id, holding.tenant_id) as tenant_id,
            coalesce(measured.business_date, holding.business_date) as business_date,
            coalesce(measured.declared, false) as declared,
            measured.expected_row_count,
            measured.observed_row_count,
            measured.manifest_owner,
            measured.manifest_created_at,
            measured.delivery_deadline,
            measured.newest_loaded_at,
            measured.completed_at,
            coalesce(holding.manifest_revision, batch.manifest_revision) as manifest_revision,
            coalesce(holding.freshness, measured.freshness) as freshness,
            nullif(holding.state, 'withdrawn') as published_state,
            {% for name, column in [
                ('published_row_count', 'row_count'), ('publication_id', 'publication_id'), ('published_at', 'published_at')
            ] %}
            case when holding.state <> 'withdrawn' then holding.{{ column | identifier }} end as {{ name | identifier }},
            {% endfor %}
            coalesce(own.reasons, case when holding.state = 'withdrawn' then '{WITHDRAWN}'::text[] end, '{}') as reasons,
            array(select distinct reason from open_findings where tenant_id is null order by reason) as batch_reasons,
            measured.declared_totals,
            measured.observed_totals,
            measured.fingerprint as observed_fingerprint,
            holding.state as holding_state,
            excused.why as excuse
        from measured
        full join own on measured.tenant_id = own.tenant_id and array[measured.business_date] = array[own.business_date]
        -- A partition that a refused revision dropped is still published, but no longer measured.
        full join holding using (partition_key)
        full join excused using (partition_key)
        where measured.declared is not null or holding.state is not null
    ),

    judged as (
        select
            *,
            case
                when holding_state = 'withdrawn' then 'failed'
                when holding_state is null and partition_key in (
                    select partition_key from {{ ledger }}.superseded_partition
                    where gate_run_id = batch.census_run_id and batch_id = batch.batch_id
                ) then 'superseded'
                when excuse = 'settled' then case when holding_state is null then 'superseded' else 'passed' end
                when batch.final_decision = 'UNKNOWN' then 'failed'
                when cardinality(reasons || batch_reasons) = 0
                    then case when excuse = 'kept' and holding_state is null then 'superseded' else 'passed' end
                when batch.may_wait and delivery_deadline > now() and published_state is null then 'waiting'
                else 'failed'
            end as outcome
        from joined
    )

    select
        partition_key,
        tenant_id,
        business_date,
        declared,
        expected_row_count,
        observed_row_count,
        manifest_owner,
        manifest_created_at,
        delivery_deadline,
        newest_loaded_at,
        completed_at,
        manifest_revision,
        freshness,
        published_state,
        published_row_count,
        publication_id,
        published_at,
        reasons,
        batch_reasons,
        outcome,
        case
            when holding_state = 'withdrawn' then 'withdrawn'
            when outcome = 'failed' then 'held'
            when outcome <> 'passed' then outcome
            when published_state is not null then published_state
            when bool_or(outcome = 'failed') over () then 'held'
            else 'waiting'
        end as state,
        declared_totals,
        observed_totals,
        observed_fingerprint
    from judged
) as part;
