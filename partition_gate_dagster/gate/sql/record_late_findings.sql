-- Add those that the run does not have yet. One with no tenant and no date is about its whole batch.
insert into {{ ledger }}.finding (
    gate_run_id, batch_id, tenant_id, business_date, verdict, reason, severity,
    expected_row_count, observed_row_count, detail, overdue
)
select
    {{ gate_run_id }},
    late.batch_id,
    late.tenant_id,
    late.business_date,
    late.verdict,
    late.reason,
    'fail',
    census.expected_row_count,
    census.observed_row_count,
    late.detail,
    (case when census.declared is null then batch.first_deadline else census.delivery_deadline end <= batch.measured_at)
    is not false
from (
    select * from json_to_recordset({{ findings | json }}) as listed (
        batch_id text, tenant_id text, business_date date, verdict text, reason text, detail text
    )
    except
    select batch_id, tenant_id, business_date, verdict, reason, detail from {{ ledger }}.finding
    where gate_run_id = {{ gate_run_id }}
) as late
inner join {{ ledger }}.batch_census as batch on batch.gate_run_id = {{ gate_run_id }} and late.batch_id = batch.batch_id
left join {{ ledger }}.census
    on
        census.gate_run_id = {{ gate_run_id }}
        and late.batch_id = census.batch_id
        and census.partition_key = nullif({{ ledger }}.partition_key(late.tenant_id, late.business_date), '')
order by late.batch_id, late.business_date, late.tenant_id, late.detail;
