"""What a gate run records. These are the shapes of the evidence bundle's files and of `--json`."""

from collections.abc import Collection
from datetime import date, datetime
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.dataclasses import dataclass
from pydantic_core import to_jsonable_python

FORMAT_VERSION = 2
READABLE_FORMATS = (1, 2)

VerdictName = Literal["manifest", "freshness", "completeness", "rows"]
VERDICTS: tuple[VerdictName, ...] = ("manifest", "freshness", "completeness", "rows")
Verdict = Literal["pass", "warn", "error", "fail", "unknown"]
AcceptedBy = Literal["waiver", "on_stale", "earlier publication", "adoption", "tolerance"]
Cause = Literal["corrected", "restated", "dropped", "withdraw", "erase", "lost"]
Command = Literal["run", "sweep", "adopt"]


class Decision(StrEnum):
    UNKNOWN = "UNKNOWN"
    REJECT_MANIFEST = "REJECT_MANIFEST"
    HOLD = "HOLD"
    RECOVER = "RECOVER"
    PUBLISH = "PUBLISH"
    # History that a person adopted. It is published, and was never verified against a manifest.
    ADOPT = "ADOPT"

    @property
    def lets_out(self) -> bool:
        return self in (Decision.PUBLISH, Decision.ADOPT)

    @property
    def exit_code(self) -> int:
        return 0 if self.lets_out else 1 if self is Decision.UNKNOWN else 20

    @property
    def must_act(self) -> str | None:
        """The owner who must act, going by the decision alone. See `role_to_act`."""
        roles = {"REJECT_MANIFEST": "producer", "RECOVER": "producer", "HOLD": "consumer", "UNKNOWN": "platform"}
        return roles.get(self.value)


def role_to_act(decision: Decision, reasons: Collection[str]) -> str | None:
    """Name the owner who must act. It is the producer only if something that the producer sends is at fault."""
    if decision is Decision.HOLD and set(reasons) - {"STALE"}:
        return "producer"
    if decision is Decision.REJECT_MANIFEST and "ROSTER_CHANGED" in reasons:
        return "operator"
    if decision is Decision.RECOVER and set(reasons) - {"WITHDRAWN"} == {"DELIVERY_INCOMPLETE"}:
        return "consumer" if "WITHDRAWN" in reasons else "operator"
    return decision.must_act


class Record(BaseModel):
    # Building validators on first use keeps the command line's start quick.
    model_config = ConfigDict(frozen=True, defer_build=True)


def as_plain(value: object) -> object:
    """Turn one level of a record into JSON's terms, so that `json` can stream a large one without a copy of it."""
    if isinstance(value, Finding):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    return dict(value) if isinstance(value, Record) else to_jsonable_python(value)


# Not a Record: a run can have hundreds of thousands, and with slots each takes a sixth of the memory.
@dataclass(frozen=True, slots=True, config=ConfigDict(defer_build=True))
class Finding:
    finding_id: int
    batch_id: str | None
    tenant_id: str | None
    business_date: str | None
    verdict: VerdictName
    reason: str
    severity: Literal["warn", "error", "fail"]
    expected_row_count: int | None
    observed_row_count: int | None
    detail: str | None
    overdue: bool
    published_before: bool
    accepted_by: AcceptedBy | None = None
    waiver_id: int | None = None

    @property
    def identity(self) -> tuple[object, ...]:
        """What must be the same for a waiver to cover it: a gap that has grown is another finding."""
        counts = (self.expected_row_count, self.observed_row_count)
        # The usual size is an estimate, which moves as earlier days do.
        detail = None if self.reason == "LOW_VOLUME" else self.detail
        return (self.batch_id, self.tenant_id, self.business_date, self.reason, counts, detail)


class Authorization(Record):
    method: Literal["first seen", "latest", "authorize"]
    authorized_by: str | None
    reason: str | None
    database_role: str
    authorized_at: datetime


class MeasuredBatch(Record):
    batch_id: str
    measured_at: datetime
    has_manifest: bool
    manifest_revision: str | None
    newest_at: str | None
    partition_count: int
    expected_row_count: int
    observed_row_count: int
    authorization: Authorization | None


class WaiverUsed(Record):
    waiver_id: int
    waived_by: str
    reason: str
    database_role: str
    waived_at: datetime
    expires_at: datetime


class Waiver(WaiverUsed):
    batch_id: str
    manifest_revision: str | None
    state: Literal["active", "expired", "revoked"]
    revoked_by: str | None
    revoked_at: datetime | None
    findings: list[Finding]


class RequiredTest(Record):
    """A dbt test that the run needs. `verdict` is None for one of the user's own."""

    name: str
    unique_id: str | None
    verdict: VerdictName | None


class RowTestResult(Record):
    """How one of the user's own tests came out on one batch."""

    gate_run_id: str
    batch_id: str
    unique_id: str
    name: str
    status: str
    failures: int | None
    message: str | None = None

    @property
    def detail(self) -> str:
        return f"{self.name}: {self.failures} failing"


class Adoption(Record):
    adopted_to: date
    adopted_by: str
    reason: str


class RunRecord(Record):
    """`run.json`: what was asked, under which rules, and the digest of every other artifact."""

    format_version: int
    gate_run_id: str
    feed: str
    command: Command
    audit_only: bool
    automatic: bool
    adoption: Adoption | None
    started_at: datetime
    database_role: str
    batch_ids: list[str | None]
    requested_revision: str | None
    gate_sql_revision: str
    published_relation: str
    settings: dict[str, Any]
    thresholds: dict[str, int | None]
    environment: dict[str, str]
    required_tests: list[RequiredTest]
    invocations: dict[str, str]
    rivals: list[list[str]]
    problems: list[str]
    artifacts: dict[str, str]
    # The warehouse's name for the snapshot that was judged.
    snapshot: str | None = None
    # Findings with a higher id were added after the verdict tests had counted.
    last_tested_finding: int | None = None
    # An older bundle is decided again as the release that wrote it decided. See evidence/decision.py.
    decision_version: int = 1
    # Adopted history that follows its landing rows; and every batch that holds adopted rows which stay unverified.
    followed_batch_ids: list[str] = Field(default_factory=list)
    adopted_batch_ids: list[str] = Field(default_factory=list)


class Receipt(Record):
    gate_run_id: str
    feed: str
    batch_id: str | None
    manifest_revision: str | None
    authorization: Authorization | None
    gate_sql_revision: str
    manifest_verdict: Verdict
    freshness_verdict: Verdict
    completeness_verdict: Verdict
    rows_verdict: Verdict
    final_decision: Decision
    # Why the decision is UNKNOWN.
    problems: list[str]
    warnings: list[str]
    partition_count: int | None
    expected_row_count: int | None
    observed_row_count: int | None
    findings: list[Finding]
    waivers: list[WaiverUsed]
    owners: dict[str, list[str]]
    must_act: str | None
    published_relation: str

    @property
    def open_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.accepted_by is None]

    @property
    def verdicts(self) -> dict[str, Verdict]:
        return {name: getattr(self, f"{name}_verdict") for name in VERDICTS}

    def without(self, reason: str) -> "Receipt":
        """Return this receipt without its findings of one reason. It passes if those were its only open findings."""
        rest = self.model_copy(update={"findings": [one for one in self.findings if one.reason != reason]})
        if self.final_decision is Decision.RECOVER and not rest.open_findings:
            return rest.model_copy(update={"final_decision": Decision.PUBLISH})
        return rest

    def undecided(self, problem: str) -> "Receipt":
        """Return this receipt with the decision UNKNOWN, for something that went wrong after judgement."""
        unknown = Decision.UNKNOWN
        return self.model_copy(
            update={"final_decision": unknown, "must_act": unknown.must_act, "problems": [*self.problems, problem]}
        )


class Receipts(Record):
    """`receipts.json`. `deferred` batches waited for a rival of the same run, and were judged in the next."""

    run_digest: str
    receipts: list[Receipt]
    deferred: list[str]


class Removed(Record):
    """Rows that a publication took out of the table. They may be those of an older batch."""

    batch_id: str
    cause: Cause
    partitions: int
    rows: int


class Publication(Record):
    publication_id: int
    whole: bool
    partitions_written: int
    partitions_withdrawn: int
    rows_written: int
    rows_removed: int
    removed: list[Removed]
    # Partitions that keep what they had, because a waiver or an adoption may not replace it with less.
    partitions_kept: int

    def then(self, later: "Publication | None") -> "Publication":
        """Add up two publications of one batch."""
        if later is None:
            return self
        summed = set(Publication.model_fields) - {"publication_id", "whole", "partitions_kept"}
        return later.model_copy(update={name: getattr(self, name) + getattr(later, name) for name in summed})


class BatchReport(Receipt):
    evidence: str | None
    publication: Publication | None


class Report(Record):
    """`run --json`. A batch judged twice carries the id of the gate run that decided it."""

    gate_run_id: str | None
    audit_only: bool
    batches: list[BatchReport]
    # Batches that `adopt` did not take, with the reason.
    left_out: dict[str, str]
    # What the gate found out of step, and mended.
    notices: list[str] = Field(default_factory=list)
    # Of several feeds, those that could not be judged at all, with the error.
    errors: dict[str, str] = Field(default_factory=dict)

    @property
    def exit_code(self) -> int:
        codes = {batch.final_decision.exit_code for batch in self.batches}
        return 1 if 1 in codes or self.errors else 20 if 20 in codes or self.left_out else 0
