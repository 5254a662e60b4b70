"""What is missing, and whom to ask for it."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from partition_gate_dagster.ledger.database import Database


@dataclass(frozen=True)
class Gap:
    """A failing partition, as `missing` lists it and as a feed's loader receives it."""

    feed: str
    batch_id: str | None
    tenant_id: str | None
    business_date: date | None
    expected_row_count: int | None
    observed_row_count: int | None
    manifest_revision: str | None
    owner: str | None
    overdue: bool
    reasons: list[str]
    final_decision: str
    # `held`; or `waiting`, where only automatic runs have judged it and it is not yet due.
    state: str
    delivery_deadline: datetime | None
    # Each control total's sum by its name, as text.
    declared_totals: dict[str, str | None] | None
    observed_totals: dict[str, str] | None
    # Under `min_volume`: an estimate from the tenant's earlier days.
    usual_row_count: int | None = None

    @property
    def loadable(self) -> bool:
        """A loader cannot fix a bad or missing manifest, nor a gap in another feed of the delivery."""
        named = None not in (self.batch_id, self.tenant_id, self.business_date)
        return named and self.final_decision in ("RECOVER", "HOLD") and self.reasons != ["DELIVERY_INCOMPLETE"]


def gaps_of(db: Database, feed: str, settings: dict[str, Any]) -> list[Gap]:
    """List the feed's failing partitions as they were last judged. The manifest's owner comes before the feed's."""
    producers = ", ".join(settings["owners"]["producer"]) or None
    with db.snapshot([]):
        rows = db.rows("ledger/gaps.sql", feed=feed)
    return [Gap(feed=feed, **{**row, "owner": row["owner"] or producers}) for row in rows]
