with recorded as (
    insert into {{ ledger }}.pruning (feed, older_than) values ({{ feed }}, {{ older_than }})
    returning pruning_id
)

insert into {{ ledger }}.pruned_run
select unnest({{ gate_run_ids }}::text[]), pruning_id from recorded;

{% for detail in ['judged_manifest', 'judged_completion', 'census', 'excuse'] %}
delete from {{ ledger }}.{{ detail | identifier }}
where gate_run_id = any({{ gate_run_ids }}::text[]);
{% endfor %}

delete from {{ ledger }}.acceptance using {{ ledger }}.finding
where acceptance.finding_id = finding.finding_id and finding.gate_run_id = any({{ gate_run_ids }}::text[]);

-- What a waiver was given for stays with the waiver.
delete from {{ ledger }}.finding
where
    gate_run_id = any({{ gate_run_ids }}::text[])
    and not exists (select from {{ ledger }}.waived_finding where waived_finding.finding_id = finding.finding_id);
