with standing as materialized (
    select gate_run_id, census_run_id from {{ ledger }}.batch_status
    where feed = {{ feed }}
),

needed as (
    select unnest(array[gate_run_id, census_run_id]) as gate_run_id from standing
    union
    select gate_run_id from {{ ledger }}.publication
    where publication_id in (
        select unnest(array[publication_id, confirmed_by]) from {{ ledger }}.published_partition
        where feed = {{ feed }}
    )
    union
    -- The run that first saw a revision which is still the authorized one.
    select gate_run_id from (
        select distinct on (batch_id) gate_run_id from {{ ledger }}.revision_authorization
        where feed = {{ feed }}
        order by batch_id asc, authorization_id desc
    ) as authorized
    union
    select finding.gate_run_id
    from {{ ledger }}.waiver_status as waiver
    inner join {{ ledger }}.waived_finding on waiver.waiver_id = waived_finding.waiver_id
    inner join {{ ledger }}.finding on waived_finding.finding_id = finding.finding_id
    where waiver.feed = {{ feed }} and waiver.state = 'active'
)

select
    gate_run_id,
    gate_run_id in (select gate_run_id from needed where gate_run_id is not null) as is_needed
from {{ ledger }}.gate_run
where
    feed = {{ feed }}
    and started_at < now() - {{ older_than }}
    and gate_run_id not in (select gate_run_id from {{ ledger }}.pruned_run)
order by started_at;
