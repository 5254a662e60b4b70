create view {{ ledger }}.waiver_status as
select
    waiver.*,
    revocation.revoked_by,
    revocation.revoked_at,
    least(waiver.expires_at, revocation.revoked_at) as ends_at,
    case
        when revocation.waiver_id is not null then 'revoked'
        when waiver.expires_at <= now() then 'expired'
        else 'active'
    end as state
from {{ ledger }}.waiver
left join {{ ledger }}.waiver_revocation as revocation on waiver.waiver_id = revocation.waiver_id;

-- A finding is open unless something accepts it now: a waiver's end reopens it with no new run.
create view {{ ledger }}.finding_status as
select
    finding.*,
    acceptance.accepted_by,
    acceptance.waiver_id,
    acceptance.finding_id is null or coalesce(waiver.state <> 'active', false) as is_open
from {{ ledger }}.finding
left join {{ ledger }}.acceptance on finding.finding_id = acceptance.finding_id
left join {{ ledger }}.waiver_status as waiver on acceptance.waiver_id = waiver.waiver_id;

-- One row a batch: its newest judgement. A NULL batch is a finding about the feed as a whole.
create view {{ ledger }}.batch_status as
select
    newest.*,
    gate_run.audit_only,
    seal.evidence,
    -- An UNKNOWN run may have measured nothing; the partitions are then those last measured.
    (
        select earlier.gate_run_id
        from {{ ledger }}.judgement as earlier
        inner join {{ ledger }}.batch_census
            on earlier.gate_run_id = batch_census.gate_run_id and earlier.batch_id = batch_census.batch_id
        where earlier.feed = newest.feed and earlier.batch_id = newest.batch_id
        order by earlier.judgement_id desc
        limit 1
    ) as census_run_id,
    -- A run that a person starts judges now; after one, no partition of the batch waits for its deadline.
    newest.final_decision not in ('UNKNOWN', 'REJECT_MANIFEST') and not exists (
        select
        from {{ ledger }}.judgement as earlier
        inner join {{ ledger }}.gate_run as earlier_run on earlier.gate_run_id = earlier_run.gate_run_id
        where earlier.feed = newest.feed and earlier.batch_id = newest.batch_id and not earlier_run.automatic
    ) as may_wait
from (
    select distinct on (feed, batch_id) *
    from {{ ledger }}.judgement
    order by feed asc, batch_id asc, judgement_id desc
) as newest
inner join {{ ledger }}.gate_run on newest.gate_run_id = gate_run.gate_run_id
inner join {{ ledger }}.feed on newest.feed = feed.feed
left join {{ ledger }}.seal on newest.gate_run_id = seal.gate_run_id
where
    (newest.batch_id is not null or newest.judged_at >= feed.surveyed_at)
    and not exists (select from {{ ledger }}.retirement where retirement.judgement_id = newest.judgement_id);

-- One row for each partition of each batch. `outcome` is how its own checks stand (passed, waiting, failed);
-- `state` is what a consumer has of it.
create view {{ ledger }}.partition_status as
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
inner join {{ ledger }}.feed on batch.feed = feed.feed
cross join lateral (
    with measured as (
        select *
        from {{ ledger }}.census
        where gate_run_id = batch.census_run_id and batch_id = batch.batch_id
    ),

    published as (
        select *
        from {{ ledger }}.published_partition
        where feed = batch.feed and batch_id = batch.batch_id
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
            {{ ledger }}.partition_key(tenant_id, business_date) as partition_key,
            array_agg(distinct reason) as reasons
        from open_findings
        where tenant_id is not null
        group by tenant_id, business_date
    ),

    joined as (
        select
            partition_key,
            coalesce(measured.tenant_id, published.tenant_id) as tenant_id,
            coalesce(measured.business_date, published.business_date) as business_date,
            coalesce(measured.declared, false) as declared,
            measured.expected_row_count,
            measured.observed_row_count,
            measured.manifest_owner,
            measured.manifest_created_at,
            measured.delivery_deadline,
            measured.newest_loaded_at,
            measured.completed_at,
            coalesce(published.manifest_revision, batch.manifest_revision) as manifest_revision,
            coalesce(published.freshness, measured.freshness) as freshness,
            published.state as published_state,
            published.row_count as published_row_count,
            published.publication_id,
            published.published_at,
            coalesce(own.reasons, '{}') as reasons,
            array(select distinct reason from open_findings where tenant_id is null order by reason) as batch_reasons
        from measured
        -- A partition that a refused revision dropped is still published, but no longer measured.
        full join published using (partition_key)
        full join own using (partition_key)
    ),

    judged as (
        select
            *,
            case
                when published_state is null and feed.settings ->> 'overlap' = 'replace' and exists (
                    select
                    from {{ ledger }}.published_partition as newer
                    where
                        newer.feed = batch.feed
                        and newer.partition_key = joined.partition_key
                        and (newer.manifest_created_at > joined.manifest_created_at or batch.final_decision = 'ADOPT')
                ) then 'superseded'
                when batch.final_decision = 'UNKNOWN' then 'failed'
                when cardinality(reasons || batch_reasons) = 0 then 'passed'
                when batch.may_wait and delivery_deadline > now() and published_state is null then 'waiting'
                else 'failed'
            end as outcome
        from joined
    )

    select
        *,
        case
            when outcome = 'failed' then 'held'
            when outcome <> 'passed' then outcome
            when published_state is not null then published_state
            when bool_or(outcome = 'failed') over () then 'held'
            else 'waiting'
        end as state
    from judged
) as part;
