-- Every batch that is declared, completed or landed, and how it stands against the ledger.
with declared as (
    select
        batch_id,
        sum(line_hash) as digest,
        min(manifest_created_at) as created_at
    from ({{ declared }}) as manifest
    group by batch_id
),

completed as (
    select
        batch_id,
        sum(line_hash) as digest
    from ({{ completed }}) as completions
    group by batch_id
),

present as (
    select batch_id from declared
    where batch_id is not null
    union
    select unnest({{ landed_batch_ids }}::text[])
),

standing as materialized (
    select batch_id, judgement_id, census_run_id, final_decision, published_whole from {{ ledger }}.batch_status
    where feed = {{ feed }} and batch_id is not null
),

ruled_on as (
    {% include 'gate/rulings.sql' %}
),

doubted as (
    select batch_id, judgement_id from standing
    where judgement_id in (select judgement_id from {{ ledger }}.doubted_judgement)
),

loads as (
    select key as batch_id, value::timestamptz as newest_load from jsonb_each_text({{ newest_loads }})
),

-- A published batch that was refused, or found by a mending, is looked at again even if it has gone since.
-- So is one whose waiver has ended, and one in which every row is now `deleted`.
known as (
    select batch_id from present
    union
    select batch_id from doubted
    union
    select batch_id from ruled_on inner join standing using (batch_id) where published_whole
    union
    select batch_id from loads inner join standing using (batch_id)
    union
    select distinct batch_id from {{ ledger }}.published_partition
    where feed = {{ feed }} and batch_id = any(array(
        select batch_id from standing where not published_whole
        union
        select changed.batch_id
        from {{ ledger }}.publication
        inner join {{ ledger }}.partition_change as changed on publication.publication_id = changed.publication_id
        where publication.feed = {{ feed }} and publication.gate_run_id is null and changed.cause = 'found'
        except
        select batch_id from standing where published_whole
    ))
),

-- Ignore audits, because a batch that has only been audited is still to be published.
acted_on as (
    select distinct on (judgement.batch_id)
        judgement.judgement_id,
        judgement.batch_id,
        judgement.gate_run_id,
        judgement.final_decision,
        judgement.judged_at,
        min(judgement.judged_at) over (partition by judgement.batch_id) as first_judged_at
    from {{ ledger }}.judgement
    inner join {{ ledger }}.gate_run on judgement.gate_run_id = gate_run.gate_run_id
    where judgement.feed = {{ feed }} and not gate_run.audit_only
    order by judgement.batch_id asc, judgement.judgement_id desc
),

compared as (
    select
        known.batch_id,
        acted_on.final_decision,
        acted_on.judged_at,
        coalesce(declared.digest, 0) || '/' || coalesce(completed.digest, 0) as digests,
        case
            when declared.batch_id is not null
                then least(declared.created_at, acted_on.first_judged_at, now())
        end as declared_at,
        (coalesce(declared.digest, 0), coalesce(completed.digest, 0))
        is distinct from (batch_census.manifest_digest, batch_census.completions_digest) as inputs_changed,
        coalesce(ruled_on.ruled_at > batch_census.measured_at, false) as ruled_on_since,
        -- Earlier releases recorded only `newest_at`. A load time that cannot be read is NULL, and counts as new.
        loads.batch_id is not null and case
            when loads.newest_load is null then batch_census.newest_load is not null
            else loads.newest_load > coalesce(
                batch_census.newest_load,
                case when batch_census.observed_row_count > 0 then batch_census.newest_at end,
                '-infinity'
            )
        end as loaded_since,
        (acted_on.judgement_id in (select judgement_id from doubted)) is true as doubted,
        coalesce(standing.published_whole, false) as published
    from known
    left join declared on known.batch_id = declared.batch_id
    left join completed on known.batch_id = completed.batch_id
    left join acted_on on known.batch_id = acted_on.batch_id
    left join ruled_on on known.batch_id = ruled_on.batch_id
    left join standing on known.batch_id = standing.batch_id
    left join loads on known.batch_id = loads.batch_id
    left join {{ ledger }}.batch_census
        on acted_on.gate_run_id = batch_census.gate_run_id and known.batch_id = batch_census.batch_id
),

unpublished as (
    select
        batch_id,
        bool_and(outcome = 'superseded') as superseded,
        bool_or(outcome = 'failed' and delivery_deadline between judged_at and now()) as fell_due
    from {{ ledger }}.partition_status
    where
        feed = {{ feed }}
        and batch_id = any(array(select batch_id from compared where not published and not inputs_changed))
    group by batch_id
)

select
    compared.batch_id,
    compared.final_decision,
    compared.judged_at,
    compared.digests,
    compared.declared_at,
    compared.inputs_changed or compared.ruled_on_since or compared.loaded_since or compared.doubted as changed,
    compared.doubted,
    not compared.published and (unpublished.superseded is not true or compared.batch_id in (
        select batch_id from standing as batch
        where final_decision = 'REJECT_MANIFEST' and {% include 'gate/revised_away.sql' %}

    )) as is_open,
    coalesce(unpublished.fell_due, false) as fell_due,
    compared.batch_id not in (select batch_id from present) as gone
from compared
left join unpublished on compared.batch_id = unpublished.batch_id
order by compared.batch_id;
