{#
    The body of a manifest model for a producer that sends no counts: each active tenant in each period of a calendar,
    one batch a period. docs/how-to/roster.md describes the arguments.
#}
{% macro roster_manifest(
    roster, first_date, last_date='yesterday', rows_per_day=none, rows_per_hour=none, rows_from=none,
    weekdays=none, holidays=none, deadline=none, deadline_days_after=1,
    min_rows=none, period='day', hours=none, week_starts='mon', due_after=none, timezone=none
) %}
    {% if not execute %}{{ return('select 1') }}{% endif %}
    {% set week = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'] %}
    {% set counts = [min_rows, rows_per_day, rows_per_hour, rows_from] | reject('none') | list %}
    {% for is_wrong, problem in [
        (counts | length != 1, 'Give exactly one of rows_per_day, rows_per_hour, rows_from and min_rows.'),
        (period not in ['hour', 'day', 'week', 'month'], 'period must be hour, day, week or month.'),
        (weekdays is not none and (not weekdays or weekdays | reject('in', week) | list),
            'weekdays must be a list of some of ' ~ week),
        (week_starts not in week, 'week_starts must be one of ' ~ week),
        (hours is not none and (period != 'hour' or not hours or hours | reject('in', range(24)) | list),
            "hours goes with period='hour', and is a list of some of 0 to 23."),
        (period == 'hour' and (rows_per_day is not none or deadline is not none),
            "With period='hour', give rows_per_hour in place of rows_per_day, and due_after in place of deadline."),
        (deadline is not none and due_after is not none, 'Give deadline or due_after, not both.'),
        (timezone is not none and roster.identifier is undefined,
            'timezone names a column of the roster, so the roster must be a ref or source.'),
    ] if is_wrong %}
        {{ exceptions.raise_compiler_error(problem) }}
    {% endfor %}
    {% set feed = partition_gate.roster_feed(rows_from, min_rows, period) %}
    {# With completions, a count of 0 would need one as proof. A holiday is then left out of the manifest instead. #}
    {% set options = {
        'roster': roster, 'roster_columns': partition_gate.roster_columns(roster),
        'holidays': holidays, 'holiday_columns': partition_gate.roster_columns(holidays),
        'holiday_owes_zero': min_rows is not none and not feed.has_completions,
        'feed_zone': feed.timezone, 'zone_column': timezone,
        'rate': counts[0] if rows_from is none else 0,
        'min_rows': min_rows, 'rows_per_hour': rows_per_hour, 'rows_from': rows_from,
        'first_date': first_date, 'last_date': last_date, 'period': period, 'hours': hours,
        'weekdays': weekdays or week, 'days_after_monday': week.index(week_starts) if period == 'week' else 0,
        'deadline': deadline, 'deadline_days_after': deadline_days_after,
        'due_after': '0' if due_after is none and min_rows is not none else due_after,
    } %}
    {% do partition_gate.roster_check_values(options) %}
    {{ adapter.dispatch('partition_gate_roster_lines', 'partition_gate')(options) }}
{% endmacro %}
