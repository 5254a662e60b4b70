-- Dates and times are text, for PostgreSQL holds some that Python cannot.
{% include 'reporting/marked.sql' %}

select
    tenant_id,
    business_date::text,
    batch_id,
    state,
    outcome,
    reasons,
    batch_reasons,
    expected_row_count,
    observed_row_count,
    usual_row_count,
    published_row_count,
    declared_totals,
    observed_totals,
    manifest_revision,
    freshness,
    final_decision,
    {% for name in ['delivery_deadline', 'arrived_at', 'judged_at', 'published_at'] %}
    to_jsonb({{ name | identifier }}) #>> '{}' as {{ name | identifier }},
    {% endfor %}
    gate_run_id,
    evidence,
    mark
from marked
order by mark asc, marked.business_date desc, tenant_id asc, batch_id desc;
