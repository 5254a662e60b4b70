-- Declared against landed, in both directions, and the producer's completions against the manifest.
{% from 'gate/rules/broken.sql' import broken %}
{% set at_least = settings.counts == 'at_least' %}
{% set passes_inexactly %}
    (declared and case
        when {{ at_least }} and observed_row_count >= expected_row_count then true
        else abs(observed_row_count - expected_row_count) between 1 and expected_row_count * {{ settings.tolerance or 0 }}
    end) is true
{% endset %}
{% call broken('gate_census') %}
    ('MISSING_DELIVERY', owes_rows and observed_row_count = 0, null),
    ('ROW_COUNT_MISMATCH',
        owes_rows and observed_row_count > 0
        and (observed_row_count < expected_row_count or (observed_row_count > expected_row_count and not {{ at_least }})),
        case when {{ at_least }} then 'the declared count is a minimum' end),
    ('DECLARED_ZERO_HAS_ROWS', declared_empty and observed_row_count > 0, null),
    ('UNEXPECTED_PARTITION', not declared and observed_row_count > 0, null),
    ('ROWS_REMOVED',
        (observed_row_count < published_row_count) is true and {{ passes_inexactly }}
        and not completion_states_landed_count
        and not (revised_since_publication and observed_row_count = expected_row_count),
        'published: ' || published_row_count),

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
        {{ passes_inexactly }} and not has_completion and not went_out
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
        and (declared_totals ->> {{ name }})::numeric - (observed_totals ->> {{ name }})::numeric <> 0,
        concat({{ name }}, ': declared ', declared_totals ->> {{ name }}, ', landed ', observed_totals ->> {{ name }}))
    {% endfor %}
{% endcall %}
