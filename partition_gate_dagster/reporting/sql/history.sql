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
        'pruned', exists(select from {{ ledger }}.pruned_run where gate_run_id = judgement.gate_run_id),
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
    publication.published_at,
    case when batch_publication.batch_id is null then 'withdrawn' else 'published' end,
    jsonb_build_object(
        'publication_id', publication.publication_id,
        'gate_run_id', publication.gate_run_id,
        'evidence_digest', publication.evidence_digest,
        'whole', batch_publication.whole,
        'partitions_written', count(*) filter (where changed.change = 'written'),
        'partitions_withdrawn', count(*) filter (where changed.change = 'withdrawn'),
        'rows_written', coalesce(sum(changed.row_count) filter (where changed.change = 'written'), 0)
    )
from {{ ledger }}.publication
left join {{ ledger }}.batch_publication
    on publication.publication_id = batch_publication.publication_id and batch_publication.batch_id = {{ batch_id }}
left join {{ ledger }}.partition_change as changed
    on publication.publication_id = changed.publication_id and changed.batch_id = {{ batch_id }}
where publication.feed = {{ feed }} and coalesce(batch_publication.batch_id, changed.batch_id) is not null
group by publication.publication_id, batch_publication.batch_id, batch_publication.whole

order by 1;
