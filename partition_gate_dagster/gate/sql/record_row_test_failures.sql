insert into {{ ledger }}.finding (gate_run_id, batch_id, verdict, reason, severity, detail, overdue)
select
    batch_census.gate_run_id,
    batch_census.batch_id,
    'rows' as verdict,
    'ROW_TEST_FAILED' as reason,
    'fail' as severity,
    failure.detail,
    (batch_census.first_deadline <= batch_census.measured_at) is not false as overdue
from jsonb_to_recordset({{ failures | json }}) as failure (batch_id text, detail text)
inner join {{ ledger }}.batch_census
    on batch_census.gate_run_id = {{ gate_run_id }} and failure.batch_id = batch_census.batch_id;
