-- A time that Trino cannot hold is left out.
{% macro time(name) %}case when isfinite({{ name | identifier }}) then {{ name | identifier }}::text end{% endmacro %}
select array[
    batch_id,
    tenant_id,
    business_date::text,
    state,
    expected_row_count::text,
    observed_row_count::text,
    published_row_count::text,
    manifest_revision,
    freshness,
    to_json(reasons || batch_reasons)::text,
    final_decision,
    {{ time('delivery_deadline') }},
    {{ time('judged_at') }},
    {{ time('published_at') }},
    publication_id::text,
    gate_run_id,
    declared_totals::text,
    observed_totals::text,
    usual_row_count::text,
    {{ versions }}::jsonb ->> batch_id
] as line
from {{ ledger }}.partition_status
where feed = {{ feed }} and batch_id = any({{ versions | list }}::text[]);
