"""The ledger as a grid: how each tenant stands on each business date, over all the batches that share it."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from partition_gate_dagster.ledger.database import Database, Row


class Partition(NamedTuple):
    tenant_id: str
    business_date: date


class Remark(NamedTuple):
    """A finding that bears on a partition."""

    verdict: str
    reason: str
    detail: str | None
    accepted_by: str | None
    # False if it is about the partition's whole batch.
    own: bool


@dataclass(frozen=True)
class Cell:
    # One for each batch. There are several under `overlap: append`, or when a second batch was refused.
    shares: list[Row]
    remarks: list[Remark]

    @property
    def outcome(self) -> str:
        """`failed`, `waiting` or `passed`: a partition is as bad as its worst batch."""
        outcomes = {share["outcome"] for share in self.shares}
        return next(outcome for outcome in ("failed", "waiting", "passed") if outcome in outcomes)

    @property
    def published(self) -> list[Row]:
        return [share for share in self.shares if share["published_state"]]

    @property
    def problems(self) -> list[str]:
        """Why the partition could not be judged, if it could not."""
        unjudged = [share for share in self.shares if share["outcome"] == "failed"]
        return [problem for share in unjudged for problem in share["problems"]]

    def judged_now(self) -> "Cell":
        """Return this cell as it would be if nothing waited for its deadline."""
        shares = [share | {"outcome": "failed"} if share["outcome"] == "waiting" else share for share in self.shares]
        return Cell(shares, self.remarks)

    def total(self, column: str) -> int:
        return sum(share[column] or 0 for share in self.shares)

    def listed(self, column: str) -> str:
        return ", ".join(dict.fromkeys(str(share[column]) for share in self.shares if share[column] is not None))


def day_versions(db: Database, feed: str, first: date, last: date) -> dict[date, str]:
    rows = db.rows("ledger/day_versions", feed=feed, first=first, last=last)
    return {row["business_date"]: row["version"] for row in rows}


def cells_on(db: Database, feed: str, days: Collection[date]) -> dict[Partition, Cell]:
    with db.snapshot([]):
        batch_ids = db.column("ledger/batches_on", feed=feed, first=min(days), last=max(days))
        shares = db.rows("ledger/shares", feed=feed, batch_ids=batch_ids, days=sorted(days))
        findings = db.rows("ledger/remarks", feed=feed, batch_ids=batch_ids)
    remarks: dict[tuple[object, ...], list[Remark]] = defaultdict(list)
    for row in findings:
        where = (
            (row["batch_id"],)
            if row["tenant_id"] is None
            else (row["batch_id"], row["tenant_id"], row["business_date"])
        )
        remarks[where].append(Remark(row["verdict"], row["reason"], row["detail"], row["accepted_by"], len(where) > 1))
    cells: dict[Partition, Cell] = defaultdict(lambda: Cell([], []))
    for share in shares:
        batch_id, tenant, day = share["batch_id"], share["tenant_id"], share["business_date"]
        cell = cells[Partition(tenant, day)]
        cell.shares.append(share)
        cell.remarks.extend([*remarks.get((batch_id, tenant, day), ()), *remarks.get((batch_id,), ())])
    return dict(cells)
