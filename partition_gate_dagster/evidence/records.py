"""What a gate run records. These are the shapes of the evidence bundle's files and of `--json`."""

from datetime import date, datetime
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

FORMAT_VERSION = 1

VerdictName = Literal["manifest", "freshness", "completeness", "rows"]
VERDICTS: tuple[VerdictName, ...] = ("manifest", "freshness", "completeness", "rows")
Verdict = Literal["pass", "warn", "error", "fail", "unknown"]
AcceptedBy = Literal["waiver", "on_stale", "earlier publication", "adoption"]
Command = Literal["run", "sweep", "adopt"]


class Decision(StrEnum):
    UNKNOWN = "UNKNOWN"
    REJECT_MANIFEST = "REJECT_MANIFEST"
    HOLD = "HOLD"
    RECOVER = "RECOVER"
    PUBLISH = "PUBLISH"
    # Only from `adopt`: let out on somebody's word, unverified.
    ADOPT = "ADOPT"

    @property
    def lets_out(self) -> bool:
        return self in (Decision.PUBLISH, Decision.ADOPT)

    @property
    def exit_code(self) -> int:
        return 0 if self.lets_out else 1 if self is Decision.UNKNOWN else 20

    @property
    def must_act(self) -> str | None:
        """The owner whose move it is."""
        roles = {"REJECT_MANIFEST": "producer", "RECOVER": "producer", "HOLD": "consumer", "UNKNOWN": "platform"}
        return roles.get(self.value)


class Record(BaseModel):
    # Building validators on first use keeps the command line's start quick.
    model_config = ConfigDict(frozen=True, defer_build=True)


class Finding(Record):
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
        return (self.batch_id, self.tenant_id, self.business_date, self.reason, counts, self.detail)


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


class Publication(Record):
    publication_id: int
    whole: bool
    partitions_written: int
    partitions_withdrawn: int
    rows_written: int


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

    @property
    def exit_code(self) -> int:
        codes = {batch.final_decision.exit_code for batch in self.batches}
        return 1 if 1 in codes else 20 if 20 in codes or self.left_out else 0
