-- Whether there is one authorized, well-formed manifest to judge against.
{% from 'gate/rules/broken.sql' import broken %}
with lines as (
    select
        gate_declared.*,
        count(*) over (partition by batch_id, partition_key, manifest_revision) as copies,
        concat_ws(', ',
            {% for name in settings.totals %}
            case when (expected_row_count > 0 or has_rows) and totals ->> {{ name }} is null then {{ name }} end,
            {% endfor %}
            {% for name in ['tenant_id', 'business_date', 'expected_row_count', 'allow_empty', 'manifest_revision'] %}
            case when {{ name | identifier }} is null then {{ name }} end{% if not loop.last %},{% endif %}
            {% endfor %}
        ) as null_fields
    from gate_declared
    left join (select batch_id, partition_key, true as has_rows from gate_landed) as landed using (batch_id, partition_key)
),

compared as (
    select
        gate_census.*,
        gate_revision.closed,
        -- A total that the feed did not have when the revision was authorized is not pinned.
        exists(
            select from jsonb_each_text(authorized_totals) as pinned
            where observed_totals ? pinned.key and pinned.value::numeric is distinct from (declared_totals ->> pinned.key)::numeric
                and pinned.value is not null
        ) as totals_changed
    from gate_census
    inner join gate_revision using (batch_id)
),

altered as (
    {% call broken('compared') %}
    ('MANIFEST_ALTERED',
        case
            when not authorized then in_revision and closed
            when not in_revision then true
            else (expected_row_count, allow_empty) is distinct from (authorized_row_count, authorized_allow_empty)
                or totals_changed
        end,
        case
            when not authorized then 'added after the revision was authorized'
            when not in_revision then 'removed; it was declared with ' || authorized_row_count
            when totals_changed then 'changed; its totals were declared as ' || authorized_totals::text
            else 'changed; it was declared with ' || authorized_row_count
        end)
    {% endcall %}
),

-- Rows that were found after a restore may be a restatement whose manifest has gone. It is older than `found_at`.
owners as (
    select
        batch_id, partition_key, manifest_created_at, state,
        case when state = 'adopted' and (
            select gate_run_id is null from {{ ledger }}.publication where publication_id = held.confirmed_by
        ) then published_at end as found_at
    from {{ ledger }}.published_partition as held
    where
        feed = {{ feed }}
        and partition_key = any(array(select distinct partition_key from gate_census))
        and {{ settings.overlap != 'append' }}
    union all
    -- An audit publishes nothing, so it treats the batches that it has passed as published when it looks for overlaps.
    select batch_id, partition_key, manifest_created_at, 'published', null
    from {{ ledger }}.census
    where gate_run_id = any({{ assumed_run_ids }}::text[]) and batch_id = any({{ assumed_batch_ids }}::text[])
),

contested as (
    select
        census.batch_id,
        partition_key,
        min(owners.batch_id) as owner_batch_id,
        bool_or(coalesce(
            owners.manifest_created_at = census.manifest_created_at,
            owners.state <> 'adopted'
            -- One that went out before, and is not superseded, is known to be the newer.
            or (found_at is not null and not census.went_out and (census.manifest_created_at > found_at) is not true)
        )) as unordered
    from gate_census as census
    inner join owners using (partition_key)
    where census.declared
    group by census.batch_id, partition_key
    having not bool_or(owners.batch_id = census.batch_id) and bool_or(owners.state <> 'withdrawn')
)

{% set candidates %}(case when manifest_revision is null then revisions else array[manifest_revision] end){% endset %}
{# `--revision` does not apply to a batch that is judged only because rows have moved to it or from it. #}
{% set asked_for %}
case
    when {{ not request.batch_ids or request.dates is not none }} or batch_id = any({{ request.batch_ids }}::text[])
        then {{ request.revision }}::text
end
{% endset %}
{% call broken('gate_batches') %}
    ('MANIFEST_MISSING', not has_manifest, null),
    ('MULTIPLE_MANIFEST_REVISIONS', cardinality(revisions) > 1 and manifest_revision is null and not pinned,
        'present: ' || array_to_string(revisions, ', ')),
    ('MANIFEST_NOT_AUTHORIZED', {{ settings.revisions == 'manual' }} and has_manifest and not pinned, null),
    ('MANIFEST_REVISION_MISMATCH',
        cardinality(revisions) > 0 and (
            ({{ asked_for }} <> all({{ candidates }})) is true
            or (
                (authorized_revision <> all({{ candidates }})) is true
                and ({{ settings.revisions == 'latest' }} and not pinned and newest_created_at > authorized_created_at)
                is not true
            )
        ),
        concat_ws('; ',
            'present: ' || array_to_string(revisions, ', '),
            'authorized: ' || authorized_revision,
            'asked for: ' || {{ asked_for }}))
{% endcall %}

union all

-- A NULL field has a rule of its own, and would otherwise break every other.
select distinct * from (
    {% call broken('lines') %}
    ('MANIFEST_NULL_FIELD', null_fields <> '', 'no valid ' || null_fields),
    ('DUPLICATE_MANIFEST_KEY', copies > 1, 'declared ' || copies || ' times'),
    ('NEGATIVE_EXPECTED_COUNT', (expected_row_count < 0) is true, null),
    ('ZERO_NOT_AUTHORIZED', (expected_row_count = 0 and not allow_empty) is true, null),
    ('POSITIVE_COUNT_MARKED_EMPTY', (expected_row_count > 0 and allow_empty) is true, null)
    {% endcall %}
) as broken

union all

-- Each changed partition is named, and the batch as a whole is too.
select
    batch_id,
    partition_key,
    reason,
    case when partition_key is null then 'partitions that differ: ' || count(*) else min(detail) end
from altered
group by grouping sets ((batch_id, reason, partition_key), (batch_id, reason))

union all

select distinct batch_id, null::text, 'ROSTER_CHANGED', 'if the edit is meant, accept it with `partition-gate authorize`'
from altered
where {{ has_roster }}

union all

{% call broken('contested') %}
    ('PARTITION_ALREADY_PUBLISHED', {{ settings.overlap == 'refuse' }} or unordered,
        'by batch ' || owner_batch_id
        {% if settings.overlap != 'refuse' %} || ', and manifest_created_at does not say which is newer' {% endif %})
{% endcall %}

union all

-- A manifest line that names no batch may be owed by any batch of its date.
select distinct gate_batches.batch_id, null::text, 'MANIFEST_NULL_FIELD', 'a manifest line names no batch'
from gate_batches
inner join gate_manifest as line
    on (line.business_date between gate_batches.first_business_date and gate_batches.last_business_date) is not false
where line.batch_id is null

union all

select null, null, 'MANIFEST_MISSING', detail from unnest({{ alarms }}::text[]) as alarm (detail)
