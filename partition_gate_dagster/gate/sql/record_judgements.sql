insert into {{ ledger }}.acceptance (finding_id, accepted_by, waiver_id)
select finding_id, accepted_by, waiver_id
from jsonb_populate_recordset(null::{{ ledger }}.acceptance, {{ acceptances | json }});

insert into {{ ledger }}.judgement (
    gate_run_id, feed, batch_id, manifest_revision,
    manifest_verdict, freshness_verdict, completeness_verdict, rows_verdict, final_decision, problems
)
select
    gate_run_id, feed, batch_id, manifest_revision,
    manifest_verdict, freshness_verdict, completeness_verdict, rows_verdict, final_decision, problems
from jsonb_populate_recordset(null::{{ ledger }}.judgement, {{ judgements | json }});
