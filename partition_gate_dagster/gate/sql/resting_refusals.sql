-- The refused batches for which, their landing rows aside, nothing has happened since they were judged.
with declared as (
    select batch_id, sum(line_hash) as digest from ({{ declared }}) as manifest
    group by batch_id
),

completed as (
    select batch_id, sum(line_hash) as digest from ({{ completed }}) as completions
    group by batch_id
)

select batch.batch_id
from {{ ledger }}.batch_status as batch
inner join {{ ledger }}.gate_run on batch.gate_run_id = gate_run.gate_run_id
inner join {{ ledger }}.batch_census as measured
    on batch.gate_run_id = measured.gate_run_id and batch.batch_id = measured.batch_id
left join declared on batch.batch_id = declared.batch_id
left join completed on batch.batch_id = completed.batch_id
where
    batch.feed = {{ feed }}
    and batch.batch_id = any({{ batch_ids }}::text[])
    and batch.final_decision in ('RECOVER', 'HOLD', 'REJECT_MANIFEST')
    and not batch.audit_only
    and gate_run.gate_sql_revision = {{ gate_sql_revision }}
    and (measured.manifest_digest, measured.completions_digest)
    = (coalesce(declared.digest, 0), coalesce(completed.digest, 0))
    -- Nobody has ruled on it, and no publication has touched its dates.
    and not exists (
        select from ({% include 'gate/rulings.sql' %}) as rulings
        where rulings.batch_id = batch.batch_id and rulings.ruled_at > measured.measured_at
    )
    and not exists (
        select
        from {{ ledger }}.publication
        inner join {{ ledger }}.partition_change as changed on publication.publication_id = changed.publication_id
        where
            publication.feed = {{ feed }}
            and publication.published_at > measured.measured_at
            and (publication.gate_run_id = batch.gate_run_id and changed.batch_id = batch.batch_id) is not true
            and changed.business_date between measured.first_business_date and measured.last_business_date
    )
    -- No deadline, age limit or end of retention has passed.
    and not exists (
        select
        from {{ ledger }}.census
        cross join lateral unnest(array[
            {% for seconds in thresholds %}
            census.newest_loaded_at + {{ seconds }} * interval '1 second',
            census.completed_at + {{ seconds }} * interval '1 second',
            {% endfor %}
            {% if settings.landing_retention %}
            census.business_date + {{ settings.landing_retention }},
            {% endif %}
            census.delivery_deadline
        ]) as moment
        where
            census.gate_run_id = batch.gate_run_id
            and census.batch_id = batch.batch_id
            and moment between measured.measured_at and now()
    )
    -- These can end by themselves, or with a change to a table that the gate does not watch.
    and not exists (
        select from {{ ledger }}.finding
        where finding.gate_run_id = batch.gate_run_id and finding.batch_id = batch.batch_id and (
            finding.reason = 'FUTURE_TIMESTAMP'
            or (finding.reason = 'ROW_TEST_FAILED' and {{ tests_read_other_tables }})
            or (finding.reason = 'MANIFEST_NULL_FIELD' and finding.tenant_id is null)
        )
    );
