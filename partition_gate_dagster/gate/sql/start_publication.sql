-- Record a publication, if the ledger allows it: the run is sealed, its judgement is the one that stands for each
-- batch, and nothing open holds what is to go out. The feed's lock is held until after the rows are committed, so a
-- feed's ids rise in commit order.
select pg_advisory_xact_lock(hashtextextended({{ ledger.text }} || ':publication ids', 0));

with cleared as (
    select batch.batch_id
    from {{ ledger }}.batch_status as batch
    cross join lateral (select batch.batch_id = any({{ whole_batch_ids }}::text[]) as whole) as planned
    where
        batch.feed = {{ feed }}
        and batch.batch_id = any({{ batch_ids }}::text[])
        and batch.gate_run_id = {{ gate_run_id }}
        and batch.evidence is not null
        and not batch.audit_only
        and case
            when planned.whole then batch.final_decision in ('PUBLISH', 'ADOPT')
            else batch.final_decision in ('RECOVER', 'HOLD') and {{ by_partition }}
        end
        and not exists (
            select from {{ ledger }}.finding_status as finding
            where
                finding.gate_run_id = batch.gate_run_id
                and finding.batch_id = batch.batch_id
                and finding.is_open
                and (planned.whole or finding.tenant_id is null or finding.waiver_id is not null)
        )
)

insert into {{ ledger }}.publication (publication_id, feed, gate_run_id, evidence_digest, columns)
select
    greatest((select max(publication_id) from {{ ledger }}.publication), {{ after }}) + 1,
    {{ feed }},
    {{ gate_run_id }},
    (select evidence_digest from {{ ledger }}.seal where gate_run_id = {{ gate_run_id }}),
    {{ columns | json }}
where (select count(*) from cleared) = cardinality({{ batch_ids }}::text[])
returning publication_id;
