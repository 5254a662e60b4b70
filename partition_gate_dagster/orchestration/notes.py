"""What Dagster was last told about a feed. The notes are in the ledger, under the instance's id."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

import dagster as dg

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.partition_status import Cell, Partition
from partition_gate_dagster.orchestration import events
from partition_gate_dagster.orchestration.gated_feed import GatedFeed
from partition_gate_dagster.orchestration.instance_id import instance_id
from partition_gate_dagster.project.digests import digest
from partition_gate_dagster.project.settings import Owners


@dataclass(frozen=True)
class Shown:
    """One partition as Dagster shows it. It has no gate run's id, so a repeated result writes no event."""

    outcome: str = "absent"
    # A digest of what the checks say.
    judgement: str = ""
    # Each failing check's reasons, and the line that says why the partition is red.
    failures: Mapping[str, list[str]] = field(default_factory=dict)
    why_red: str = ""
    # Digests of which rows are published, and of their state and waivers.
    publication: str = ""
    published_state: str = ""
    # Why a partition that does not fail is not published.
    why_grey: str = ""
    # How many bundles of its batches have been pruned.
    pruned: int = 0

    @classmethod
    def of(cls, cell: Cell | None, owners: Owners) -> "Shown":
        if cell is None:
            return cls()
        why_red = events.why_red(cell, owners) if cell.outcome == "failed" else ""
        counts = [cell.listed("expected_row_count"), cell.listed("observed_row_count"), events.totals(cell)]
        facts = [cell.listed("batch_id"), "settled" if cell.is_settled else counts]
        if cell.is_adopted:
            facts.append("adopted")
        remarks = [remark for remark in cell.remarks if remark.accepted_by != "earlier publication"]
        rows = [(share["publication_id"], share["published_row_count"]) for share in cell.published]
        return cls(
            cell.outcome,
            digest([cell.outcome, facts, remarks, why_red]),
            events.failures(cell),
            why_red,
            digest(rows) if rows else "",
            digest(events.published_state(cell)) if rows else "",
            events.why_grey(cell),
            cell.total("pruned_runs"),
        )

    @property
    def is_judged(self) -> bool:
        return self.outcome in ("passed", "failed")

    @property
    def source_is_red(self) -> bool:
        return self.outcome == "failed"

    @property
    def published_is_red(self) -> bool:
        return self.outcome == "failed" and not self.publication


class NotedDay(NamedTuple):
    version: str
    judged_count: int
    failing_count: int


class Notes:
    def __init__(self, instance: dg.DagsterInstance, gated: GatedFeed, db: Database) -> None:
        self._db = db
        self._whose = {"feed": gated.name, "shown_in": f"{instance_id(instance)} {gated.published.to_user_string()}"}
        self._first, self._last = gated.days_shown

    def days(self) -> dict[date, NotedDay]:
        rows = self._db.rows("orchestration/noted_days.sql", **self._whose, first=self._first, last=self._last)
        return {row.pop("business_date"): NotedDay(**row) for row in rows}

    def read(self, days: Collection[date]) -> dict[Partition, Shown]:
        return {
            Partition(tenant, row["business_date"]): Shown(**shown)
            for row in self._db.rows("orchestration/noted_partitions.sql", **self._whose, days=list(days))
            for tenant, shown in row["partitions"].items()
        }

    def write(self, shown: Mapping[Partition, Shown], versions: Mapping[date, str]) -> None:
        """Replace the notes of the dates in `versions`."""
        by_day: dict[date, dict[str, Shown]] = {day: {} for day in versions}
        for partition, one in shown.items():
            by_day[partition.business_date][partition.tenant_id] = one
        days = [
            {
                "business_date": day,
                "version": versions[day],
                "partitions": {
                    tenant: {name: value for name, value in vars(one).items() if value}
                    for tenant, one in tenants.items()
                },
                "judged_count": sum(one.is_judged for one in tenants.values()),
                "failing_count": sum(one.source_is_red for one in tenants.values()),
            }
            for day, tenants in by_day.items()
        ]
        self._db.execute("orchestration/note_days.sql", **self._whose, days=days, first=self._first)
