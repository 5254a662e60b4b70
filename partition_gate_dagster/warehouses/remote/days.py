"""Works with the days of batches: which timestamps to read for them, and how many one commit can take."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date

from partition_gate_dagster.ledger.catalog import Column

# Past this many ranges, one that covers them all is planned faster than it is read.
_MOST_RANGES = 30
# Each keeps a timestamp within its day.
_WITHIN_THE_DAY = re.compile(
    r"cast\s*\((.+)\sas\s+date\s*\)|date\s*\((.+)\)|date_trunc\s*\(\s*'(?:minute|hour|day)'\s*,(.+)\)", re.I | re.S
)


def timestamp_behind(expression: str, columns: Sequence[Column]) -> Column | None:
    """Return the timestamp column of which the expression gives the value, minute, hour or day, if there is one."""
    written = expression.strip()
    if found := _WITHIN_THE_DAY.fullmatch(written):
        return timestamp_behind(found[found.lastindex or 0], columns)
    times = [column for column in columns if column.base_type.startswith("timestamp")]
    return next((column for column in times if written.lower() in (column.name, f'"{column.name}"')), None)


def day_ranges(batch_ids: Collection[str]) -> list[tuple[date, date]]:
    """Return the first and last of each run of days with which the ids begin; or nothing, if one begins otherwise."""
    try:
        days = sorted({date.fromisoformat(batch_id[:10]) for batch_id in batch_ids})
    except ValueError:
        return []
    ranges: list[tuple[date, date]] = []
    for day in days:
        follows = ranges and (day - ranges[-1][1]).days == 1
        ranges.append((ranges.pop()[0] if follows else day, day))
    return ranges if len(ranges) <= _MOST_RANGES else [(days[0], days[-1])]


def in_groups(dates_of: Mapping[str, Collection[str]], most_dates: int) -> list[set[str]]:
    """Split batches, oldest first, into groups that have at most so many dates. A longer batch is a group alone."""
    groups: list[set[str]] = []
    dates: set[str] = set()
    for batch_id in sorted(dates_of, key=lambda one: (min(dates_of[one], default=""), one)):
        if not groups or len(dates.union(dates_of[batch_id])) > most_dates:
            groups.append(set())
            dates = set()
        groups[-1].add(batch_id)
        dates.update(dates_of[batch_id])
    return groups
