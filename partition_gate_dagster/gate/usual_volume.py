"""`min_volume`: a tenant's usual number of rows on a weekday, estimated from its earlier days.

The days are taken in order and a low one is left out of later estimates, so it makes no difference whether they are
judged together or one by one.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from math import prod, sqrt
from statistics import median
from typing import NamedTuple

from partition_gate_dagster.ledger.database import Database, Row
from partition_gate_dagster.project.feed import Feed

# The estimate is the median of that weekday's last four days, of which three must lie within thirteen weeks.
MOST_DAYS, FEWEST_DAYS, WEEKS = 4, 3, 13


class Day(NamedTuple):
    """One tenant's business date."""

    date: date
    rows: int
    # This run holds it if it is low.
    checked: bool = False
    # It says nothing about later days: a holiday, say, or a day that an earlier run holds as low.
    atypical: bool = False
    # Someone has waived its LOW_VOLUME.
    waived: bool = False


class Usual(NamedTuple):
    rows: int
    dates: list[date]


class _Shrinking(NamedTuple):
    """From this date on, the tenant is taken to be this share of its earlier size."""

    since: date
    ratio: float


def is_low(rows: int, usual: int, min_volume: float) -> bool:
    """A count varies by about its square root, so a small tenant must also fall short by two of those."""
    return rows < usual * min_volume and rows < usual - 2 * sqrt(usual)


def usual_sizes(days: Iterable[Day], min_volume: float) -> dict[date, Usual]:
    """Estimate each of one tenant's days that has enough history.

    A waiver of a low day says that the tenant has shrunk, so its earlier days are scaled down to match. That ends on
    the first day that is nearer the old size than the new.
    """
    estimates: dict[date, Usual] = {}
    typical: dict[int, list[Day]] = defaultdict(list)
    shrinkings: list[_Shrinking] = []
    for day in sorted(days):
        earlier = [one for one in typical[day.date.weekday()][-MOST_DAYS:] if (day.date - one.date).days <= 7 * WEEKS]
        low = False
        if len(earlier) >= FEWEST_DAYS:
            usual = _scaled_median(earlier, shrinkings)
            estimates[day.date] = Usual(usual, [one.date for one in earlier])
            low = is_low(day.rows, usual, min_volume)
            if low and day.waived and day.rows:
                shrinkings.append(_Shrinking(day.date, day.rows / usual))
            elif shrinkings and usual < (before := _scaled_median(earlier, shrinkings[:-1])) < 2 * day.rows - usual:
                estimates[day.date] = Usual(before, estimates[day.date].dates)
                shrinkings.pop()
        if day.rows and (day.waived or not (day.atypical or (low and day.checked))):
            typical[day.date.weekday()].append(day)
    return estimates


def _scaled_median(days: list[Day], shrinkings: list[_Shrinking]) -> int:
    return round(median(day.rows * prod(one.ratio for one in shrinkings if day.date < one.since) for day in days))


def usual_volumes(db: Database, feed: Feed, batch_ids: list[str]) -> Iterator[Row]:
    """Give the usual size of each partition in `gate_partitions` that has one, and say whether it is low."""
    if feed.settings.min_volume is None:
        return
    min_volume = float(feed.settings.min_volume)
    by_tenant: dict[str, dict[date, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for share in db.stream("gate/volume_history.sql", feed=feed.name, batch_ids=batch_ids, weeks=WEEKS):
        by_tenant[share["tenant_id"]][share["business_date"]].append(share)
    adds_up = feed.settings.overlap == "append"
    for shares_by_date in by_tenant.values():
        days = {day: _day(day, shares, adds_up) for day, shares in shares_by_date.items()}
        for day, usual in usual_sizes(days.values(), min_volume).items():
            for share in filter(lambda share: share["is_in_run"], shares_by_date[day]):
                rows = days[day].rows if adds_up else share["row_count"]
                yield {
                    "batch_id": share["batch_id"],
                    "partition_key": share["partition_key"],
                    "usual_row_count": usual.rows,
                    "usual_dates": usual.dates,
                    "is_low": share["checked"] and is_low(rows, usual.rows, min_volume),
                }


def _day(day: date, shares: list[Row], adds_up: bool) -> Day:
    """A day that came in several appended batches is no yardstick: its first batch is always short of the whole."""
    counts = [share["row_count"] for share in shares]
    return Day(
        day,
        sum(counts) if adds_up else max(counts),
        checked=any(share["checked"] for share in shares),
        atypical=all(share["atypical"] for share in shares) or (adds_up and len(shares) > 1),
        waived=any(share["waived"] for share in shares),
    )
