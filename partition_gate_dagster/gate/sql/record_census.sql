-- Append what was read and measured to the ledger.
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

{% call record('batch_census', 'gate_batches') %}
batch_id, measured_at, has_manifest, manifest_revision, manifest_created_at, manifest_digest, completions_digest,
newest_at, freshness, first_deadline, first_business_date, last_business_date,
partition_count, expected_row_count, observed_row_count
{% endcall %}

{% call record('census', 'gate_census') %}
batch_id, partition_key, tenant_id, business_date, declared, expected_row_count, allow_empty,
manifest_owner, manifest_created_at, delivery_deadline, observed_row_count, fingerprint,
newest_loaded_at, completed_at, freshness, declared_totals, observed_totals
{% endcall %}

-- The ledger has no statistics on rows so new, and the view looks each up by its keys.
set local enable_nestloop = on;

insert into {{ ledger }}.excuse
select {{ gate_run_id }}, batch_id, partition_key, 'settled' from gate_census
where settled;

insert into {{ ledger }}.excuse
select gate_run_id, batch_id, partition_key, 'superseded' from {{ ledger }}.superseded_partition
where gate_run_id = {{ gate_run_id }}
on conflict do nothing;

set local enable_nestloop = off;

-- No rule sees a partition that is excused, nor a batch that is left with none to judge.
create temporary table gate_excused on commit drop as
select * from {{ ledger }}.excuse
where gate_run_id = {{ gate_run_id }};

delete from gate_census using gate_excused
where gate_census.batch_id = gate_excused.batch_id and gate_census.partition_key = gate_excused.partition_key;

delete from gate_batches
where
    partition_count > 0
    and batch_id not in (select batch_id from gate_census)
    and batch_id not in (
        select batch_id from gate_held left join gate_excused using (batch_id, partition_key)
        where why is null
    );
