-- The open findings in scope and those about their whole batches: newest first; a batch's own
-- before its partitions', and those by the size of the gap.
{% include 'reporting/batches_in_question.sql' %}

select
    batch_id,
    tenant_id,
    business_date::text,
    reason,
    expected_row_count,
    observed_row_count,
    detail,
    to_jsonb(delivery_deadline) #>> '{}' as delivery_deadline,
    (delivery_deadline <= now()) is not false as overdue,
    ended_waiver_id,
    (
        select usual_row_count from {{ ledger }}.census
        where
            gate_run_id = open_findings.gate_run_id
            and batch_id = open_findings.batch_id
            and partition_key = open_findings.partition_key
    ) as usual_row_count,
    count(*) over () as total
from open_findings
where
    {% if alarming %} alarming {% else %} not waiting {% endif %}
    and (partition_key = '' or ({% include 'reporting/in_scope.sql' %}))
    {% if batch_ids is not none %}
    and array_position({{ batch_ids }}::text[], batch_id) is not null
    {% endif %}
order by
    batch_id is not null,
    coalesce(open_findings.business_date, (
        select last_business_date from {{ ledger }}.batch_census
        where gate_run_id = open_findings.gate_run_id and batch_id = open_findings.batch_id
    )) desc nulls last,
    partition_key <> '',
    abs(coalesce(expected_row_count, 0)::numeric - observed_row_count) desc nulls last,
    tenant_id asc,
    batch_id desc,
    reason asc
limit {{ most }};
