select
    seal.evidence_digest,
    gate_run.feed,
    coalesce(gate_run.plan -> 'settings' ->> 'timezone', 'UTC') as timezone,
    feed.published_relation
from {{ ledger }}.seal
inner join {{ ledger }}.gate_run on seal.gate_run_id = gate_run.gate_run_id
inner join {{ ledger }}.feed on gate_run.feed = feed.feed
where seal.gate_run_id = {{ gate_run_id }};
