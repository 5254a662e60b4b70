-- `excuse` records each partition's standing, unless that is to be judged. gate/standing.py defines them.
alter table {{ ledger }}.excuse
drop constraint excuse_why_check,
add check (why in ('settled', 'superseded', 'kept', 'dropped', 'unverified'));

-- The estimate that `min_volume` compared the count with, and the earlier days that it came from.
alter table {{ ledger }}.census add usual_row_count bigint, add usual_dates date[];

-- The newest load time in the batch, `deleted` rows included. A plain run takes the batch again when there is a newer.
alter table {{ ledger }}.batch_census add newest_load timestamptz;

-- An authorization of a batch whose manifest has gone. It has no lines, so the batch owes nothing more.
alter table {{ ledger }}.revision_authorization add cancels boolean not null default false;

-- The delivery that the tenant was erased from, if the feed belonged to one.
alter table {{ ledger }}.erasure add delivery text;

-- A digest of everything that a refusal was judged on, apart from the landing rows, which the census has.
create table {{ ledger }}.refusal (
    gate_run_id text not null,
    batch_id text not null,
    grounds text not null,
    -- False if it also rests on something that no digest covers: the clock, or whatever a user's test reads.
    is_complete boolean not null,
    primary key (gate_run_id, batch_id)
);

-- The hash of each withdrawn row, by which the rows are recognized among others that land later.
create table {{ ledger }}.withdrawn_rows (
    withdrawn_rows_id bigint generated always as identity primary key,
    feed text not null references {{ ledger }}.feed,
    batch_id text not null,
    partition_key text not null,
    -- As in `withdrawn_partition`.
    fingerprint numeric not null,
    -- The columns that the hashes cover.
    columns jsonb not null,
    row_hashes bigint[] not null
);

create index on {{ ledger }}.withdrawn_rows (feed, batch_id);

-- Passes that earlier releases gave wrongly, or may have. The next plain run judges their batches again.
create table {{ ledger }}.doubted_judgement (
    judgement_id bigint primary key references {{ ledger }}.judgement
);

insert into {{ ledger }}.doubted_judgement
select distinct batch.judgement_id
from {{ ledger }}.batch_status as batch
inner join {{ ledger }}.census on batch.gate_run_id = census.gate_run_id and batch.batch_id = census.batch_id
left join {{ ledger }}.excuse
    on
        census.gate_run_id = excuse.gate_run_id
        and census.batch_id = excuse.batch_id
        and census.partition_key = excuse.partition_key
left join {{ ledger }}.published_partition as published
    on
        batch.feed = published.feed
        and census.batch_id = published.batch_id
        and census.partition_key = published.partition_key
where
    batch.final_decision = 'PUBLISH'
    and (
        -- It was taken as settled, though its rows had never passed.
        (
            excuse.why = 'settled' and (
                published.state is distinct from 'published' or (published.row_count = 0 and census.observed_row_count > 0)
            )
        )
        -- Its rows passed on a NULL total.
        or (census.observed_row_count > 0 and census.declared_totals <> jsonb_strip_nulls(census.declared_totals))
    );

{% for history in ['refusal', 'withdrawn_rows', 'doubted_judgement'] %}
create trigger append_only before update or delete or truncate on {{ ledger }}.{{ history | identifier }}
for each statement execute function {{ ledger }}.refuse_rewrite();
{% endfor %}

-- The partitions of a census for which another batch stands: a newer one under `overlap: replace`, or, where the
-- manifests' times do not say, one whose rows went out after this batch's. A restored table can hold older ones.
-- If a restore has lost the restatement's rows, the partition stays superseded until a revision drops the restatement.
-- It also stays so after a change to `overlap: append`, or its rows would go out again beside the restatement's.
create or replace view {{ ledger }}.superseded_partition as
select
    census.gate_run_id,
    census.batch_id,
    census.partition_key
from {{ ledger }}.census
inner join {{ ledger }}.batch_census
    on census.gate_run_id = batch_census.gate_run_id and census.batch_id = batch_census.batch_id
inner join {{ ledger }}.gate_run on census.gate_run_id = gate_run.gate_run_id
inner join {{ ledger }}.feed on gate_run.feed = feed.feed
where coalesce((
    select
        not bool_or(holder.batch_id = census.batch_id) and bool_or(case
            when feed.settings ->> 'overlap' = 'replace' and holder.manifest_created_at <> census.manifest_created_at
                then holder.manifest_created_at > least(census.manifest_created_at, batch_census.measured_at)
            else holder.batch_id <> census.batch_id and (
                select bool_and(
                    went_out.publication_id < holder.publication_id
                    or went_out.change <> 'written'
                    or publication.gate_run_id is null
                )
                from {{ ledger }}.partition_change as went_out
                inner join {{ ledger }}.publication on went_out.publication_id = publication.publication_id
                where
                    publication.feed = feed.feed
                    and went_out.batch_id = census.batch_id
                    and went_out.business_date = census.business_date
                    and left(went_out.tenant_id, 100) = left(census.tenant_id, 100)
                    and went_out.tenant_id = census.tenant_id
            ) is true
        end)
    from {{ ledger }}.published_partition as holder
    where
        feed.settings ->> 'overlap' <> 'append'
        and holder.feed = feed.feed
        and holder.partition_key = census.partition_key
), (
    select own.cause = 'restated' and not exists (
        select
        from {{ ledger }}.partition_change as dropped
        inner join {{ ledger }}.publication as later on dropped.publication_id = later.publication_id
        where
            later.feed = feed.feed
            and later.publication_id > own.publication_id
            and dropped.cause = 'dropped'
            and dropped.business_date = census.business_date
            and dropped.tenant_id = census.tenant_id
    )
    from {{ ledger }}.partition_change as own
    inner join {{ ledger }}.publication on own.publication_id = publication.publication_id
    where
        publication.feed = feed.feed
        and own.batch_id = census.batch_id
        and own.business_date = census.business_date
        and left(own.tenant_id, 100) = left(census.tenant_id, 100)
        and own.tenant_id = census.tenant_id
    order by own.publication_id desc
    limit 1
));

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
            measured.usual_row_count,
            holding.state as holding_state,
            excused.why as excuse
        from measured
        full join own on measured.tenant_id = own.tenant_id and array[measured.business_date] = array[own.business_date]
        full join holding using (partition_key)
        full join excused using (partition_key)
        -- A partition that a revision drops is shown until the drop has been published.
        where holding.state is not null or (measured.declared is not null and excused.why is distinct from 'dropped')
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
                -- Rows that a restore has lost since are waiting to go out again.
                when excuse = 'settled' and holding_state is null and partition_key not in (
                    select {{ ledger }}.partition_key(lost.tenant_id, lost.business_date)
                    from {{ ledger }}.partition_change as lost
                    inner join {{ ledger }}.publication on lost.publication_id = publication.publication_id
                    where
                        publication.feed = batch.feed
                        and publication.published_at > batch.judged_at
                        and lost.batch_id = batch.batch_id
                        and lost.cause = 'lost'
                ) then 'superseded'
                when excuse = 'settled' then 'passed'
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
        observed_fingerprint,
        usual_row_count
    from judged
) as part;
