-- gate_partitions: one row for each partition that is declared, authorized, landed or published.
{% set at_least = settings.counts == 'at_least' %}
analyze gate_revision, gate_declared, gate_authorized, gate_completions, gate_landed, gate_held;

create temporary table gate_partitions on commit drop as
-- Several lines for one partition are a finding. The one that asks for most is shown.
with declared as (
    select distinct on (batch_id, partition_key) *
    from gate_declared
    order by batch_id asc, partition_key asc, of_another_revision asc, expected_row_count desc, manifest_revision asc
),

-- Of equally new completions the least favourable counts, and NULL agrees with nothing.
completed as (
    select
        batch_id,
        partition_key,
        max(completion.completed_at) as completed_at,
        bool_and(completion.producer_complete is true and completion.completed_at is not null) as is_complete,
        bool_and(
            not completion.states_revision or (completion.manifest_revision = declared.manifest_revision) is true
        ) as revision_agrees,
        -- A minimum is no count for it to repeat. Under a tolerance it may give the declared count or the landed one.
        bool_and(not completion.states_count or (completion.declared_row_count in (
            case when {{ at_least }} then coalesce(landed.observed_row_count, 0) else declared.expected_row_count end,
            case when {{ settings.tolerance is not none }} and expected_row_count > 0 then landed.observed_row_count end
        )) is true) as count_agrees,
        bool_and(
            (completion.producer_complete and completion.declared_row_count = coalesce(landed.observed_row_count, 0))
            is true
        ) as states_landed_count,
        string_agg(distinct coalesce(completion.manifest_revision, 'NULL'), ', ') as completed_revisions,
        string_agg(distinct coalesce(completion.declared_row_count::text, 'NULL'), ', ') as completed_counts
    from gate_completions as completion
    left join declared using (batch_id, partition_key)
    left join gate_landed as landed using (batch_id, partition_key)
    where completion.counts
    group by batch_id, partition_key
),

went_out as (
    select distinct
        changed.batch_id,
        {{ ledger }}.partition_key(changed.tenant_id, changed.business_date) as partition_key,
        true as went_out
    from {{ ledger }}.partition_change as changed
    inner join {{ ledger }}.publication on changed.publication_id = publication.publication_id
    where publication.feed = {{ feed }} and changed.batch_id = any({{ batch_ids }}::text[])
),

joined as (
    select
        batch_id,
        partition_key,
        coalesce(declared.tenant_id, landed.tenant_id, authorized.tenant_id, held.tenant_id) as tenant_id,
        coalesce(declared.business_date, landed.business_date, authorized.business_date, held.business_date)
            as business_date,
        declared.line_hash is not null as declared,
        declared.of_another_revision is false as in_revision,
        -- A minimum of 0 says only that the partition may be empty.
        (declared.expected_row_count = 0 and not ({{ at_least }} and landed.observed_row_count is not null)) is true
            as declared_empty,
        declared.expected_row_count,
        declared.allow_empty,
        declared.manifest_owner,
        -- Use the time as first authorized, so that rewriting an old manifest does not make its batch the newest.
        case
            when authorized.manifest_created_at is not null
                then least(authorized.manifest_created_at, authorized.seen_at)
            when declared.manifest_created_at is not null
                then least(declared.manifest_created_at, statement_timestamp())
        end as manifest_created_at,
        declared.delivery_deadline,
        declared.totals as declared_totals,
        authorized.authorization_id is not null as authorized,
        authorized.expected_row_count as authorized_row_count,
        authorized.allow_empty as authorized_allow_empty,
        authorized.totals as authorized_totals,
        coalesce(landed.observed_row_count, 0) as observed_row_count,
        coalesce(landed.fingerprint, 0) as fingerprint,
        nullif(jsonb_build_object(
            {% for name in settings.totals %}
            {{ name }}, coalesce(landed.totals[{{ loop.index }}], 0)::text{% if not loop.last %},{% endif %}
            {% endfor %}
        ), '{}') as observed_totals,
        landed.newest_loaded_at,
        coalesce(landed.future_rows, 0) as future_rows,
        coalesce(landed.rows_without_load_time, 0) as rows_without_load_time,
        coalesce(landed.rows_without_key, 0) as rows_without_key,
        coalesce(landed.repeated_rows, 0) as repeated_rows,
        completed.is_complete is not null as has_completion,
        -- The completion of a partition that is not declared says nothing of the batch's age.
        case when declared.line_hash is not null then completed.completed_at end as completed_at,
        completed.is_complete,
        completed.revision_agrees,
        completed.count_agrees,
        coalesce(completed.states_landed_count, false) as completion_states_landed_count,
        completed.completed_revisions,
        completed.completed_counts,
        held.row_count as published_row_count,
        held.state,
        held.manifest_revision as published_revision,
        held.expected_row_count as published_expected_row_count,
        held.row_count is not null or went_out.went_out is not null as went_out
    from declared
    full join gate_landed as landed using (batch_id, partition_key)
    full join gate_authorized as authorized using (batch_id, partition_key)
    full join gate_held as held using (batch_id, partition_key)
    left join completed using (batch_id, partition_key)
    left join went_out using (batch_id, partition_key)
),

marked as (
    select
        *,
        declared or authorized or observed_row_count > 0 as is_present
    from joined
)

select
    *,
    declared and not declared_empty as owes_rows,
    (declared and case
        when {{ at_least }} and observed_row_count >= expected_row_count then true
        else
            abs(observed_row_count - expected_row_count)
            between 1 and expected_row_count * {{ settings.tolerance or 0 }}
    end) is true as passes_inexactly,
    -- Treat a renamed tenant as published before: the batch has lost a partition of the same date and size.
    went_out or (observed_row_count > 0 and (batch_id, business_date, observed_row_count) in (
        select batch_id, business_date, published_row_count from marked
        where not is_present and business_date is not null
    )) is true as published_before
from marked;
