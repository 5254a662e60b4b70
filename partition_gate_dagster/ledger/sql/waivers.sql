-- A feed's waivers, each with the findings that it was given for.
select
    waiver.waiver_id,
    waiver.batch_id,
    waiver.manifest_revision,
    waiver.waived_by,
    waiver.reason,
    waiver.database_role,
    waiver.waived_at,
    waiver.expires_at,
    waiver.state,
    waiver.revoked_by,
    waiver.revoked_at,
    (
        select jsonb_agg(to_jsonb(finding) order by finding.finding_id)
        from {{ ledger }}.waived_finding
        inner join {{ ledger }}.finding on waived_finding.finding_id = finding.finding_id
        where waived_finding.waiver_id = waiver.waiver_id
    ) as findings
from {{ ledger }}.waiver_status as waiver
where waiver.feed = {{ feed }}
order by waiver.waiver_id
