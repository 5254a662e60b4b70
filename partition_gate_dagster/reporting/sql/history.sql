-- Everything that happened to one batch, in order.
select
    judgement.judged_at as happened_at,
    'judged' as event,
    jsonb_build_object(
        'gate_run_id', judgement.gate_run_id,
        'command', gate_run.command,
        'audit_only', gate_run.audit_only,
        'automatic', gate_run.automatic,
        'database_role', gate_run.database_role,
        'manifest_revision', judgement.manifest_revision,
        'final_decision', judgement.final_decision,
        'problems', judgement.problems,
        'evidence', seal.evidence,
        'pruned', exists (select from {{ ledger }}.pruned_run where gate_run_id = judgement.gate_run_id),
        'by', adoption.adopted_by,
        'reason', adoption.reason,
        'findings', (
            select coalesce(jsonb_object_agg(reason, findings), '{}')
            from (
                select finding.reason, count(*) as findings from {{ ledger }}.finding
                where finding.gate_run_id = judgement.gate_run_id and finding.batch_id = judgement.batch_id
                group by finding.reason
            ) as counted
        )
    ) as facts
from {{ ledger }}.judgement
inner join {{ ledger }}.gate_run on judgement.gate_run_id = gate_run.gate_run_id
left join {{ ledger }}.seal on judgement.gate_run_id = seal.gate_run_id
left join {{ ledger }}.adoption on judgement.gate_run_id = adoption.gate_run_id
where judgement.feed = {{ feed }} and judgement.batch_id = {{ batch_id }}

union all

select
    authorized_at,
    'authorized',
    jsonb_build_object(
        'manifest_revision', manifest_revision,
        'method', method,
        'by', authorized_by,
        'reason', reason,
        'database_role', database_role
    )
from {{ ledger }}.revision_authorization
where feed = {{ feed }} and batch_id = {{ batch_id }}

union all

select
    gate_run.started_at,
    'extended',
    jsonb_build_object('manifest_revision', authorized.manifest_revision, 'partitions_added', count(*))
from {{ ledger }}.revision_authorization as authorized
inner join {{ ledger }}.authorized_partition as added on authorized.authorization_id = added.authorization_id
inner join {{ ledger }}.gate_run on added.gate_run_id = gate_run.gate_run_id
where
    authorized.feed = {{ feed }}
    and authorized.batch_id = {{ batch_id }}
    and added.gate_run_id <> authorized.gate_run_id
group by gate_run.started_at, authorized.manifest_revision

union all

select
    happened.moment,
    happened.event,
    jsonb_build_object(
        'waiver_id', waiver.waiver_id,
        'by', happened.name,
        'reason', happened.reason,
        'expires_at', waiver.expires_at,
        'database_role', happened.database_role
    )
from {{ ledger }}.waiver_status as waiver
left join {{ ledger }}.waiver_revocation as revocation on waiver.waiver_id = revocation.waiver_id
cross join lateral (
    values
    ('waived', waiver.waived_at, waiver.waived_by, waiver.reason, waiver.database_role),
    ('waiver ' || waiver.state, waiver.ends_at, revocation.revoked_by, revocation.reason, revocation.database_role)
) as happened (event, moment, name, reason, database_role)
where waiver.feed = {{ feed }} and waiver.batch_id = {{ batch_id }} and happened.event <> 'waiver active'

union all

select
    withdrawal.withdrawn_at,
    case when withdrawal.lifts then 'withdrawal lifted' else 'withdrawal' end,
    jsonb_build_object(
        'withdrawal_id', withdrawal.withdrawal_id,
        'tenant_ids', array_remove(array_agg(distinct withdrawn.tenant_id), null),
        'partition_count', count(*),
        'row_count', sum(withdrawn.row_count),
        'by', withdrawal.withdrawn_by,
        'reason', withdrawal.reason,
        'database_role', withdrawal.database_role
    )
from {{ ledger }}.withdrawal
inner join {{ ledger }}.withdrawn_partition as withdrawn on withdrawal.withdrawal_id = withdrawn.withdrawal_id
where withdrawal.feed = {{ feed }} and withdrawal.batch_id = {{ batch_id }}
group by withdrawal.withdrawal_id

union all

-- An erasure belongs to each batch that lost rows to it, or that had the tenant when it was last measured.
select
    erased_at,
    'erasure',
    jsonb_build_object('tenant_id', tenant_id, 'by', erased_by, 'reason', reason, 'database_role', database_role)
from {{ ledger }}.erasure
where feed = {{ feed }} and tenant_id in (
    select changed.tenant_id
    from {{ ledger }}.partition_change as changed
    inner join {{ ledger }}.publication on changed.publication_id = publication.publication_id
    where publication.feed = {{ feed }} and changed.batch_id = {{ batch_id }} and changed.cause = 'erase'
    union all
    select census.tenant_id
    from {{ ledger }}.batch_status as batch
    inner join {{ ledger }}.census on batch.census_run_id = census.gate_run_id and batch.batch_id = census.batch_id
    where batch.feed = {{ feed }} and batch.batch_id = {{ batch_id }}
)

union all

select
    publication.published_at,
    case when batch_publication.batch_id is null then 'withdrawn' else 'published' end,
    jsonb_build_object(
        'publication_id', publication.publication_id,
        'gate_run_id', publication.gate_run_id,
        'evidence_digest', publication.evidence_digest,
        'whole', batch_publication.whole,
        'partitions_written', count(*) filter (where changed.change = 'written'),
        'partitions_withdrawn', count(*) filter (where changed.change = 'withdrawn'),
        'rows_written', coalesce(sum(changed.row_count) filter (where changed.change = 'written'), 0),
        'rows_removed', coalesce(sum(changed.rows_removed), 0),
        'causes', array_remove(array_agg(distinct changed.cause), null),
        -- Of the partitions written, for as long as the run's census is kept.
        'totals', (
            select coalesce(jsonb_object_agg(name, total), '{}')
            from (
                select each_total.key as name, sum(each_total.value::numeric)::text as total
                from {{ ledger }}.partition_change as written
                inner join {{ ledger }}.census
                    on
                        census.gate_run_id = publication.gate_run_id
                        and written.batch_id = census.batch_id
                        and census.partition_key = {{ ledger }}.partition_key(written.tenant_id, written.business_date)
                cross join jsonb_each_text(census.observed_totals) as each_total
                where
                    written.publication_id = publication.publication_id
                    and written.batch_id = {{ batch_id }}
                    and written.change = 'written'
                group by each_total.key
            ) as summed
        )
    )
from {{ ledger }}.publication
left join {{ ledger }}.batch_publication
    on publication.publication_id = batch_publication.publication_id and batch_publication.batch_id = {{ batch_id }}
left join {{ ledger }}.partition_change as changed
    on publication.publication_id = changed.publication_id and changed.batch_id = {{ batch_id }}
where publication.feed = {{ feed }} and coalesce(batch_publication.batch_id, changed.batch_id) is not null
group by publication.publication_id, batch_publication.batch_id, batch_publication.whole

order by 1;
