"""The ledger as a grid: how each tenant stands on each business date, over all the batches that share it."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import date, datetime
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


class CellWaiver(NamedTuple):
    """A waiver that names a partition or its whole batch. It may have ended."""

    waiver_id: int
    waived_by: str
    reason: str
    state: str
    ends_at: datetime


@dataclass(frozen=True)
class Cell:
    # One for each batch. There are several under `overlap: append`, or when a second batch was refused.
    shares: list[Row] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    waivers: list[CellWaiver] = field(default_factory=list)

    @property
    def outcome(self) -> str:
        """`failed`, `waiting` or `passed`: a partition is as bad as its worst batch."""
        outcomes = {share["outcome"] for share in self.shares}
        return next(outcome for outcome in ("failed", "waiting", "passed") if outcome in outcomes)

    @property
    def published(self) -> list[Row]:
        return [share for share in self.shares if share["published_state"]]

    @property
    def is_settled(self) -> bool:
        """Whether its landing rows may have been purged, so that it is no longer judged."""
        return bool(self.shares) and all(share["is_settled"] for share in self.shares)

    @property
    def is_adopted(self) -> bool:
        """Whether its rows are published as history from before the gate, which nothing has verified."""
        return bool(self.shares) and all(share["published_state"] == "adopted" for share in self.shares)

    @property
    def usual_row_count(self) -> int | None:
        """An estimate from the tenant's earlier days. It is of the whole partition, so every batch has the same."""
        return max(filter(None, (share["usual_row_count"] for share in self.shares)), default=None)

    @property
    def is_withdrawn(self) -> bool:
        return any(share["is_withdrawn"] for share in self.shares)

    @property
    def open_remarks(self) -> list[Remark]:
        return [remark for remark in self.remarks if remark.accepted_by is None]

    @property
    def problems(self) -> list[str]:
        """Why the partition could not be judged, if it could not."""
        unjudged = [share for share in self.shares if share["outcome"] == "failed"]
        return [problem for share in unjudged for problem in share["problems"]]

    def judged_now(self) -> "Cell":
        """Return this cell as it would be if nothing waited for its deadline."""
        shares = [share | {"outcome": "failed"} if share["outcome"] == "waiting" else share for share in self.shares]
        return replace(self, shares=shares)

    def total(self, column: str) -> int:
        return sum(share[column] or 0 for share in self.shares)

    def listed(self, column: str) -> str:
        return ", ".join(dict.fromkeys(str(share[column]) for share in self.shares if share[column] is not None))


def day_versions(db: Database, feed: str, first: date, last: date) -> dict[date, str]:
    rows = db.rows("ledger/day_versions.sql", feed=feed, first=first, last=last)
    return {row["business_date"]: row["version"] for row in rows}


def cells_on(db: Database, feed: str, days: Collection[date]) -> dict[Partition, Cell]:
    with db.snapshot([]):
        batch_ids = db.column("ledger/batches_on.sql", feed=feed, first=min(days), last=max(days))
        shares = db.rows("ledger/shares.sql", feed=feed, batch_ids=batch_ids, days=sorted(days))
        findings = db.rows("ledger/remarks.sql", feed=feed, batch_ids=batch_ids)
        waivers = db.rows("ledger/waivers_on.sql", feed=feed, batch_ids=batch_ids)
    findings_at, waivers_at = _by_subject(findings), _by_subject(waivers)
    cells: dict[Partition, Cell] = defaultdict(Cell)
    for share in shares:
        cell = cells[Partition(share["tenant_id"], share["business_date"])]
        cell.shares.append(share)
        for subject, own in ((_subject(share), True), ((share["batch_id"],), False)):
            cell.remarks.extend(
                Remark(row["verdict"], row["reason"], row["detail"], row["accepted_by"], own)
                for row in findings_at.get(subject, ())
            )
            cell.waivers.extend(
                CellWaiver(*map(row.__getitem__, CellWaiver._fields)) for row in waivers_at.get(subject, ())
            )
        # The rows are out from the moment of the withdrawal, before any run has made a finding of it.
        if share["is_withdrawn"] and all(remark.reason != "WITHDRAWN" for remark in cell.open_remarks):
            detail = share["withdrawal"] or "the withdrawal is lifted, and the rows have not gone out again"
            cell.remarks.append(Remark("rows", "WITHDRAWN", detail, None, own=True))
    return dict(cells)


def _subject(row: Row) -> tuple[object, ...]:
    """Return what a row is about: one partition of a batch or, with no tenant, the whole batch."""
    return (row["batch_id"],) if row["tenant_id"] is None else (row["batch_id"], row["tenant_id"], row["business_date"])


def _by_subject(rows: list[Row]) -> dict[tuple[object, ...], list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[_subject(row)].append(row)
    return grouped
