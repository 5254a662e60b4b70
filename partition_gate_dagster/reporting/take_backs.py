"""The rows that a named person has taken back, with `withdraw` or `erase`."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.reporting.scope import EVERYTHING, Scope


@dataclass(frozen=True)
class TakeBack:
    # A lifting is `withdraw --undo`. An erasure has no batch, and no count of partitions.
    kind: Literal["withdrawal", "lifting", "erasure"]
    take_back_id: int
    batch_id: str | None
    tenant_ids: list[str]
    partition_count: int | None
    row_count: int
    signed_by: str
    reason: str
    happened_at: datetime


def standing_take_backs(db: Database, feed: str, scope: Scope) -> list[TakeBack]:
    """Return the erasures, and the withdrawals whose rows are still out, newest first."""
    rows = db.rows("reporting/take_backs.sql", feed=feed, scope=scope, standing=True, within=None)
    return [TakeBack(**row) for row in rows]


def erasures(db: Database, feed: str) -> dict[str, TakeBack]:
    """Return each erased tenant's first erasure."""
    return {one.tenant_ids[0]: one for one in standing_take_backs(db, feed, EVERYTHING) if one.kind == "erasure"}


def recent_take_backs(db: Database, feed: str, within: timedelta) -> list[TakeBack]:
    """Return all that happened so recently, oldest first."""
    rows = db.rows("reporting/take_backs.sql", feed=feed, scope=EVERYTHING, standing=False, within=within)
    return [TakeBack(**row) for row in reversed(rows)]
