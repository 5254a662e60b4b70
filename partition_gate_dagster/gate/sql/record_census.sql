-- Append what was read and measured to the ledger, and give each distinct set of facts that the partitions have.
{% include 'gate/measure_freshness.sql' %}

{% macro record(table, source) %}
insert into {{ ledger }}.{{ table | identifier }} (gate_run_id, {{ caller() }})
select {{ gate_run_id }}, {{ caller() }} from {{ source | identifier }};
{% endmacro %}

{% call record('judged_manifest', 'gate_manifest') %}
batch_id, tenant_id, business_date, expected_row_count, allow_empty,
manifest_revision, manifest_owner, manifest_created_at, delivery_deadline, totals
{% endcall %}

delete from gate_completions where not counts;

{% call record('judged_completion', 'gate_completions') %}
batch_id, tenant_id, business_date, manifest_revision, producer_complete, declared_row_count, completed_at
{% endcall %}

-- A waiver is for one revision, and still holds when the manifest has been purged.
update gate_batches set manifest_revision = authorized_revision
where not has_manifest and batch_id in (select batch_id from gate_held where manifest_revision is not null);

{% call record('batch_census', 'gate_batches') %}
batch_id, measured_at, has_manifest, manifest_revision, manifest_created_at, manifest_digest, completions_digest,
newest_at, newest_load, freshness, first_deadline, first_business_date, last_business_date,
partition_count, expected_row_count, observed_row_count
{% endcall %}

{% call record('census', 'gate_census') %}
batch_id, partition_key, tenant_id, business_date, declared, expected_row_count, allow_empty,
manifest_owner, manifest_created_at, delivery_deadline, observed_row_count, fingerprint,
newest_loaded_at, completed_at, freshness, declared_totals, observed_totals, usual_row_count, usual_dates
{% endcall %}

{% include 'gate/read_facts.sql' %}

select distinct {{ fact_names | map('identifier') | join(', ') }} from gate_facts;
