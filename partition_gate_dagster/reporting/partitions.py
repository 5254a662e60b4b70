"""How each partition stands: one by one, or as a grid of tenants and business dates."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from enum import IntEnum
from itertools import pairwise

from partition_gate_dagster.ledger.database import Database, Row
from partition_gate_dagster.reporting.scope import Scope

# Longer gaps are left out of the grid, so that one mistyped date does not add years of empty columns.
_LONGEST_GAP_SHOWN = 7


class Mark(IntEnum):
    """A partition's state, worst first, with `held` told apart by its cause."""

    UNKNOWN = 0
    FAILED = 1
    HELD = 2
    WITHDRAWN = 3
    WAIVED = 4
    WAITING = 5
    ADOPTED = 6
    PUBLISHED = 7
    SUPERSEDED = 8

    @property
    def word(self) -> str:
        return self.name.lower()

    @property
    def state(self) -> str:
        """As in `<publish_as>_status`."""
        return max(self, Mark.HELD).word

    @property
    def meaning(self) -> str:
        return (
            "held, could not be judged",
            "failed a check",
            "held with the rest of the batch",
            "withdrawn",
            "published under a waiver",
            "not yet due, or passed and not yet published",
            "published from before the gate, not verified",
            "published",
            "replaced by a newer batch",
        )[self]


MARK_WORDS = [mark.word for mark in Mark]


@dataclass(frozen=True)
class Grid:
    # Tenants, worst first, with the mark of each date's ordinal.
    rows: dict[str, dict[int, int]]
    dates: list[date]
    # Also counts the partitions that lack a tenant or a date, and so have no place in the grid.
    tally: Counter[int]

    @property
    def unplaced(self) -> int:
        return self.tally.total() - sum(map(len, self.rows.values()))

    @property
    def states(self) -> dict[str, int]:
        states = dict.fromkeys((mark.state for mark in Mark), 0)
        for mark, count in self.tally.items():
            states[Mark(mark).state] += count
        return states


def read_grid(db: Database, feed: str, scope: Scope) -> Grid:
    rows, tally = {}, Counter[int]()
    for row in db.rows("reporting/grid.sql", feed=feed, scope=scope, marks=MARK_WORDS):
        tally.update(row["marks"])
        cells = {day: mark for day, mark in zip(row["days"], row["marks"], strict=True) if day}
        if cells and row["tenant_id"] is not None:
            rows[row["tenant_id"]] = cells
    return arrange(rows, tally)


def arrange(rows: Mapping[str, dict[int, int]], tally: Counter[int]) -> Grid:
    def badness(tenant: str) -> tuple[list[int], str]:
        marks = Counter(rows[tenant].values())
        return [-marks[mark] for mark in Mark if mark <= Mark.WAITING], tenant

    ordered = {tenant: rows[tenant] for tenant in sorted(rows, key=badness)}
    return Grid(ordered, _calendar(set[int]().union(*rows.values())), tally)


def read_partitions(db: Database, feed: str, scope: Scope) -> list[Row]:
    """Return one row for each batch's partition, worst first."""
    return db.rows("reporting/partitions.sql", feed=feed, scope=scope, marks=MARK_WORDS)


def _calendar(days: Iterable[int]) -> list[date]:
    known = sorted(days)
    gaps = [range(day, after) for day, after in pairwise(known) if after - day - 1 <= _LONGEST_GAP_SHOWN]
    return [date.fromordinal(day) for day in sorted(set(known).union(*gaps))]
