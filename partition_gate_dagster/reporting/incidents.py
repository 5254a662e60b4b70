"""What is wrong with a feed now: the batches with open findings, and those findings."""

from collections.abc import Collection
from dataclasses import dataclass, field

from partition_gate_dagster.evidence.records import Decision, role_to_act
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.open_ledger import RecordedFeed
from partition_gate_dagster.reporting.scope import EVERYTHING, Scope


@dataclass(frozen=True)
class Incident:
    """A batch that someone must act on. With no `batch_id`, it is the feed as a whole."""

    batch_id: str | None
    decision: Decision
    manifest_revision: str | None
    problems: list[str]
    gate_run_id: str
    evidence: str | None
    finding_count: int
    tenant_count: int
    reasons: list[str]
    ended_waiver_ids: list[int]
    tenant_ids: list[str] = field(default_factory=list)

    @property
    def must_act(self) -> str:
        return str(role_to_act(self.decision, self.reasons))


@dataclass(frozen=True)
class OpenFinding:
    batch_id: str | None
    tenant_id: str | None
    business_date: str | None
    reason: str
    expected_row_count: int | None
    observed_row_count: int | None
    detail: str | None
    delivery_deadline: str | None
    overdue: bool
    ended_waiver_id: int | None
    # An estimate, made only under `min_volume`.
    usual_row_count: int | None

    @property
    def subject(self) -> str:
        """The tenant, or what stands in its place."""
        if self.tenant_id is not None:
            return self.tenant_id
        if self.business_date or self.observed_row_count is not None:
            return "(no tenant)"
        return "(whole feed)" if self.batch_id is None else "(whole batch)"


def batches_in_question(
    db: Database, feed: RecordedFeed, scope: Scope = EVERYTHING, *, alarming: bool = False
) -> dict[str | None, Incident | None]:
    """Map each batch with an open finding to its incident, newest first; or to None, while it is only waiting.

    With `alarming`, a finding counts only if a run has seen it overdue and no new waiver is about to accept it.
    """
    rows = db.rows("reporting/incidents.sql", feed=feed, scope=scope, alarming=alarming)
    return {
        row["batch_id"]: Incident(**row | {"decision": Decision(row["decision"])}) if row["decision"] else None
        for row in rows
    }


def incidents(db: Database, feed: RecordedFeed, scope: Scope = EVERYTHING) -> list[Incident]:
    return [incident for incident in batches_in_question(db, feed, scope).values() if incident]


def open_findings(
    db: Database,
    feed: RecordedFeed,
    scope: Scope = EVERYTHING,
    *,
    batch_ids: Collection[str | None] | None = None,
    most: int | None = None,
    alarming: bool = False,
) -> tuple[list[OpenFinding], int]:
    """Return the first open findings, and how many there are in all."""
    rows = db.rows(
        "reporting/open_findings.sql", feed=feed, scope=scope, batch_ids=batch_ids, most=most, alarming=alarming
    )
    totals = [row.pop("total") for row in rows]
    return [OpenFinding(**row) for row in rows], totals[0] if totals else 0
