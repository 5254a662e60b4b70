"""Each batch's delivery of each partition, and how punctual it was."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.reporting.partitions import MARK_WORDS, Grid, Mark, arrange
from partition_gate_dagster.reporting.scope import Scope


class Delivery(NamedTuple):
    """`day` is a date's ordinal, and the times are seconds since the epoch."""

    day: int
    mark: int
    batch_id: str
    declared: int | None
    landed: int | None
    deadline: int | None
    arrived: int | None
    reasons: list[str]
    batch_reasons: list[str]
    declared_totals: dict[str, str | None] | None
    landed_totals: dict[str, str] | None
    usual: int | None


@dataclass
class Punctuality:
    # Of the deliveries that have all their rows, the seconds from deadline to arrival. Early is negative.
    delays: list[int] = field(default_factory=list)
    # Past their deadline, and still lacking rows or the completion that proves them empty.
    outstanding: int = 0

    @property
    def due(self) -> int:
        return len(self.delays) + self.outstanding

    @property
    def late(self) -> int:
        return sum(delay > 0 for delay in self.delays)

    @property
    def typical(self) -> float:
        return median(self.delays)


def read_deliveries(db: Database, feed: str, scope: Scope) -> tuple[dict[str, list[Delivery]], Grid]:
    """Return each tenant's deliveries, worst first, and the grid of them."""
    deliveries, rows, tally = {}, {}, Counter[int]()
    for row in db.rows("reporting/deliveries.sql", feed=feed, scope=scope, marks=MARK_WORDS):
        listed = [Delivery(*values) for values in row["deliveries"]]
        cells = {delivery.day: delivery.mark for delivery in reversed(listed)}
        tally.update(cells.values())
        dated = [delivery for delivery in listed if isinstance(delivery.day, int)]
        if dated and row["tenant_id"] is not None:
            deliveries[row["tenant_id"]] = dated
            rows[row["tenant_id"]] = {day: mark for day, mark in cells.items() if isinstance(day, int)}
    return deliveries, arrange(rows, tally)


def punctuality(deliveries: Iterable[Delivery], now: float) -> Punctuality:
    result = Punctuality()
    for delivery in deliveries:
        if delivery.deadline is None or delivery.landed is None or delivery.mark == Mark.SUPERSEDED:
            continue
        short = delivery.landed < (delivery.declared or 0)
        if not short and delivery.arrived is not None:
            result.delays.append(delivery.arrived - delivery.deadline)
        elif delivery.deadline <= now and (short or not delivery.landed):
            result.outstanding += 1
    return result


def by_date(deliveries: Mapping[str, Sequence[Delivery]], now: float) -> dict[int, Punctuality]:
    days = defaultdict(list)
    for listed in deliveries.values():
        for delivery in listed:
            days[delivery.day].append(delivery)
    return {day: punctuality(listed, now) for day, listed in days.items()}


def latest_first(deliveries: Mapping[str, Sequence[Delivery]], now: float) -> list[tuple[str, Punctuality]]:
    """Rank the tenants that have missed a deadline: by how often, then by what is still out, then by how far."""
    measured = {tenant: punctuality(listed, now) for tenant, listed in sorted(deliveries.items())}
    missed = [(tenant, p) for tenant, p in measured.items() if p.late or p.outstanding]
    return sorted(missed, key=lambda entry: _lateness(entry[1]), reverse=True)


def _lateness(measured: Punctuality) -> tuple[int, int, int]:
    return measured.late + measured.outstanding, measured.outstanding, max(measured.delays, default=0)
