-- Declared against landed, in both directions, and the producer's completions against the manifest.
{% from 'gate/rules/broken.sql' import broken %}
{% set at_least = settings.counts == 'at_least' %}
{#
    A sum in floating point has noise past its 15th digit, which is no mismatch unless it amounts to half a cent.
    evidence/totals.py is the same rule, for `verify`.
#}
{% macro totals_agree(name) %}
(
    select declared - landed = 0 or (
        abs(declared - landed) < least(abs(declared) * 5e-15, 0.005) and greatest(
            length(trim(translate(declared::text, '-.', ''), '0')), length(trim(translate(landed::text, '-.', ''), '0'))
        ) > 15
    )
    from (values ((declared_totals ->> {{ name }})::numeric, (observed_totals ->> {{ name }})::numeric))
        as totals (declared, landed)
)
{% endmacro %}
-- A row that has moved to a partition which is judged beside this one is not lost, and one that moved in is not its own.
with moves as (
    select batch_id, partition_key, sum(row_count) as rows_moved_away
    from (
        select batch_id, partition_key, row_count from gate_moves
        where (to_batch_id, to_partition_key) in (select batch_id, partition_key from gate_census)
        union all
        select to_batch_id, to_partition_key, -row_count from gate_moves
    ) as both_ways
    group by batch_id, partition_key
),

counted as (
    select
        gate_census.*,
        published_row_count - coalesce(rows_moved_away, 0) - observed_row_count as rows_lost,
        gate_standing.standing = 'adopted' as is_adopted,
        -- A minimum states the new count if it was changed to that count. A purge also leaves no rows, so a minimum
        -- of 0 does so only in a new revision, on a date that still has rows.
        (observed_row_count = expected_row_count and case
            when facts.revision = 'new' and facts.emptied = 'no'
                then expected_row_count <> published_expected_row_count or gate_census.state = 'adopted'
            else expected_row_count <> published_expected_row_count and expected_row_count > 0
        end) is true as revision_states_count
    from gate_census
    inner join (select batch_id, partition_key, revision, emptied from gate_facts) as facts
        using (batch_id, partition_key)
    inner join gate_standing using (batch_id, partition_key)
    left join moves using (batch_id, partition_key)
)

{% call broken('counted') %}
    ('MISSING_DELIVERY', owes_rows and observed_row_count = 0, null),
    ('ROW_COUNT_MISMATCH',
        owes_rows and observed_row_count > 0
        and (observed_row_count < expected_row_count or (observed_row_count > expected_row_count and not {{ at_least }})),
        case when {{ at_least }} then 'the declared count is a minimum' end),
    ('DECLARED_ZERO_HAS_ROWS', declared_empty and observed_row_count > 0, null),
    ('UNEXPECTED_PARTITION', not declared and observed_row_count > 0, null),
    ('ROWS_REMOVED',
        (rows_lost > published_row_count * {{ settings.max_removed }}) is true and (passes_inexactly or is_adopted)
        and not completion_states_landed_count
        and not revision_states_count,
        'published: ' || published_row_count),
    ('LOW_VOLUME', is_low,
        concat('about ', usual_row_count, ' rows are usual, an estimate from ', array_to_string(usual_dates, ', '))),

    -- A minimum of 0 allows an empty partition, and with no completions nothing could prove one.
    ('ZERO_COMPLETION_MISSING',
        declared_empty and not has_completion and not {{ at_least and settings.completions is none }}, null),
    ('ZERO_NOT_COMPLETE', declared_empty and has_completion and not is_complete, null),
    ('ZERO_COMPLETION_WRONG_REVISION', declared_empty and has_completion and not revision_agrees,
        'the completion is for revision ' || completed_revisions),
    ('ZERO_COMPLETION_NONZERO_COUNT', declared_empty and has_completion and not count_agrees,
        'the completion counts ' || completed_counts),

    {% if settings.require_completion == 'all' %}
    ('COMPLETION_MISSING', owes_rows and not has_completion, null),
    {% elif request.automatic %}
    ('COMPLETION_MISSING',
        passes_inexactly and not has_completion and not went_out
        and (delivery_deadline > statement_timestamp()) is true,
        'an inexact count cannot show that the delivery has ended, so it waits for a completion or its deadline'),
    {% endif %}
    ('NOT_COMPLETE', owes_rows and has_completion and not is_complete, null),
    ('COMPLETION_WRONG_REVISION', owes_rows and has_completion and not revision_agrees,
        'the completion is for revision ' || completed_revisions),
    ('COMPLETION_COUNT_MISMATCH', owes_rows and has_completion and not count_agrees,
        'the completion counts ' || completed_counts)

    {% for name in settings.totals %}
    -- A NULL total, or a partition that never came, has a finding of its own.
    , ('CONTROL_TOTAL_MISMATCH',
        (declared_empty or observed_row_count > 0) and declared_totals ->> {{ name }} is not null
        and not {{ totals_agree(name) }},
        concat({{ name }}, ': declared ', declared_totals ->> {{ name }}, ', landed ', observed_totals ->> {{ name }}))
    {% endfor %}
{% endcall %}
