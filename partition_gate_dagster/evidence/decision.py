"""From what a run recorded to a receipt for each batch. Pure, so that `verify` can work it out again offline."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from partition_gate_dagster.evidence.records import (
    VERDICTS,
    AcceptedBy,
    Decision,
    Finding,
    MeasuredBatch,
    Receipt,
    RowTestResult,
    RunRecord,
    Verdict,
    VerdictName,
    Waiver,
    WaiverUsed,
    role_to_act,
)

_RAN = ("pass", "warn", "fail")
# The status of a user's test on a batch that has no rows to test.
NO_ROWS = "no rows"
# No waiver or adoption can publish these rows. A waiver lets the rest of their batch go without them.
NEVER_PUBLISHED = ("DUPLICATE_KEY", "WITHDRAWN")
# Adopted history follows its landing rows, unless one of these is found.
_HOLDS_ADOPTED_ROWS = ("ROWS_REMOVED", "DELIVERY_INCOMPLETE", *NEVER_PUBLISHED)
# Version 1 named the producer for every RECOVER, and did not use a waiver of STALE once its batch had gone out.
DECISION_VERSION = 2
_WORST_FIRST: tuple[Verdict, ...] = ("fail", "error", "warn")


@dataclass(frozen=True)
class Facts:
    run: RunRecord
    batches: list[MeasuredBatch]
    findings: list[Finding]
    waivers: list[Waiver]
    row_tests: list[RowTestResult]
    # The entries of dbt's run_results.json for the test invocation, by unique id.
    test_results: dict[str, dict[str, Any]]


def decide(facts: Facts) -> tuple[list[Receipt], list[str]]:
    """Return the receipts, and the batches that are left to the next run because they share a partition."""
    measured: dict[str | None, MeasuredBatch] = {batch.batch_id: batch for batch in facts.batches}
    findings: dict[str | None, list[Finding]] = defaultdict(list)
    for finding in facts.findings:
        findings[finding.batch_id].append(finding)
    row_tests: dict[str | None, list[RowTestResult]] = defaultdict(list)
    for result in facts.row_tests:
        row_tests[result.batch_id].append(result)
    unrun = _verdict_test_problems(facts)
    receipts = [
        _receipt(facts, batch_id, measured.get(batch_id), findings[batch_id], row_tests[batch_id], unrun)
        for batch_id in facts.run.batch_ids
    ]
    deferred = _deferred(facts.run, receipts)
    return [receipt for receipt in receipts if receipt.batch_id not in deferred], sorted(deferred)


def may_publish(receipt: Receipt, publish: str) -> bool:
    """Say whether any partition of the batch may go out. The publishing transaction asks the ledger again."""
    if receipt.final_decision.lets_out:
        return True
    return (
        publish == "partition"
        and receipt.final_decision in (Decision.RECOVER, Decision.HOLD)
        and all(finding.tenant_id is not None for finding in receipt.open_findings)
    )


def _receipt(
    facts: Facts,
    batch_id: str | None,
    batch: MeasuredBatch | None,
    found: list[Finding],
    row_tests: list[RowTestResult],
    unrun: dict[VerdictName, str],
) -> Receipt:
    run = facts.run
    waivers = [
        waiver
        for waiver in facts.waivers
        if batch
        and (waiver.batch_id, waiver.manifest_revision) == (batch.batch_id, batch.manifest_revision)
        and waiver.state == "active"
        and waiver.expires_at > batch.measured_at
    ]
    # Of several waivers for one finding, the one that lasts longest is used.
    by_end = sorted(waivers, key=lambda waiver: waiver.expires_at)
    waived = {finding.identity: waiver.waiver_id for waiver in by_end for finding in waiver.findings}
    adopting = run.adoption is not None and _may_adopt(run, batch, found)
    following = batch_id in run.followed_batch_ids
    findings = [
        _accept(finding, run, waived, adopting or (following and finding.reason not in _HOLDS_ADOPTED_ROWS))
        for finding in found
    ]
    unrun_row_tests = _row_test_problems(facts, row_tests, found) if batch else []
    problems = run.problems or [*unrun.values(), *unrun_row_tests]
    if not problems and batch is None and (batch_id is not None or not findings):
        problems = ["The census has no record of this batch."]

    verdicts: dict[str, Verdict] = {}
    lacks_manifest = any(finding.reason == "MANIFEST_MISSING" for finding in found)
    for name in VERDICTS:
        # Completeness cannot be measured without a manifest.
        unmeasured = batch is None or name in unrun or (name == "completeness" and lacks_manifest)
        unmeasured = unmeasured or (name == "rows" and bool(unrun_row_tests))
        severities = {finding.severity for finding in findings if finding.verdict == name}
        worst = next((severity for severity in _WORST_FIRST if severity in severities), None)
        verdicts[name] = worst or ("unknown" if unmeasured else "pass")

    failing = [finding for finding in findings if finding.accepted_by is None]
    decision = _decision(problems, {finding.verdict for finding in failing})
    if decision is Decision.PUBLISH and (run.adoption or batch_id in run.adopted_batch_ids):
        decision = Decision.ADOPT
    # Format 1 chose who must act by the decision alone.
    reasons = {finding.reason for finding in failing if run.format_version > 1}
    if run.decision_version == 1 and decision is Decision.RECOVER:
        reasons = set()
    used = {finding.waiver_id for finding in findings}
    return Receipt(
        gate_run_id=run.gate_run_id,
        feed=run.feed,
        batch_id=batch_id,
        manifest_revision=batch.manifest_revision if batch else None,
        authorization=batch.authorization if batch else None,
        gate_sql_revision=run.gate_sql_revision,
        manifest_verdict=verdicts["manifest"],
        freshness_verdict=verdicts["freshness"],
        completeness_verdict=verdicts["completeness"],
        rows_verdict=verdicts["rows"],
        final_decision=decision,
        problems=problems,
        warnings=[result.detail for result in row_tests if result.status == "warn"],
        partition_count=batch.partition_count if batch else None,
        expected_row_count=batch.expected_row_count if batch else None,
        observed_row_count=batch.observed_row_count if batch else None,
        findings=findings,
        waivers=[WaiverUsed(**waiver.model_dump()) for waiver in waivers if waiver.waiver_id in used],
        owners=run.settings["owners"],
        must_act=role_to_act(decision, reasons),
        published_relation=run.published_relation,
    )


def _decision(problems: list[str], failing: set[VerdictName]) -> Decision:
    if problems:
        return Decision.UNKNOWN
    if "manifest" in failing:
        return Decision.REJECT_MANIFEST
    if "freshness" in failing:
        return Decision.HOLD
    return Decision.RECOVER if failing else Decision.PUBLISH


def _may_adopt(run: RunRecord, batch: MeasuredBatch | None, findings: list[Finding]) -> bool:
    """Adoption is for what never had a manifest, or has only its age against it. Format 1 adopted anything."""
    if run.format_version == 1:
        return True
    if batch is not None and not batch.has_manifest:
        return all(
            finding.reason not in ("MANIFEST_ALTERED", "DELIVERY_INCOMPLETE", *NEVER_PUBLISHED) for finding in findings
        )
    return all(finding.reason == "STALE" or _is_tolerated(finding, run) for finding in findings)


def _accept(finding: Finding, run: RunRecord, waived: dict[tuple[object, ...], int], adopting: bool) -> Finding:
    accepted_by: AcceptedBy
    is_waived = finding.verdict != "manifest" and finding.identity in waived
    if adopting:
        accepted_by = "adoption"
    elif run.adoption:
        return finding
    elif finding.reason == "STALE" and finding.published_before and not (is_waived and run.decision_version > 1):
        accepted_by = "earlier publication"
    elif finding.reason == "STALE" and run.settings["on_stale"] == "publish":
        accepted_by = "on_stale"
    elif _is_tolerated(finding, run):
        accepted_by = "tolerance"
    elif is_waived:
        return replace(finding, accepted_by="waiver", waiver_id=waived[finding.identity])
    else:
        return finding
    return replace(finding, accepted_by=accepted_by)


def _is_tolerated(finding: Finding, run: RunRecord) -> bool:
    tolerance, declared, landed = run.settings.get("tolerance"), finding.expected_row_count, finding.observed_row_count
    if finding.reason != "ROW_COUNT_MISMATCH" or not tolerance or not declared or not landed:
        return False
    return abs(landed - declared) * 100 <= declared * Decimal(tolerance.removesuffix("%"))


def _verdict_test_problems(facts: Facts) -> dict[VerdictName, str]:
    """Compare each verdict's dbt test with the findings: it must have run, and counted the same."""
    last = facts.run.last_tested_finding
    recorded = Counter(
        finding.verdict
        for finding in facts.findings
        if finding.reason != "ROW_TEST_FAILED" and (last is None or finding.finding_id <= last)
    )
    tests = {test.verdict: test for test in facts.run.required_tests}
    problems: dict[VerdictName, str] = {}
    for verdict in VERDICTS:
        test = tests.get(verdict)
        if test is None or test.unique_id is None:
            problems[verdict] = (
                f"The required test of the {verdict} verdict is disabled or missing. "
                "Enable it, or restore it with `partition-gate init --upgrade`."
            )
        elif (result := facts.test_results.get(test.unique_id, {})).get("status") not in _RAN:
            problems[verdict] = _did_not_run(test.name, result.get("message"))
        elif result.get("failures") != recorded[verdict]:
            problems[verdict] = (
                f"The required test {test.name} counted {result.get('failures')} findings, "
                f"but the ledger has {recorded[verdict]}."
            )
    return problems


def _row_test_problems(facts: Facts, results: list[RowTestResult], findings: list[Finding]) -> list[str]:
    outcomes = {result.unique_id: result for result in results}
    reported = {finding.detail for finding in findings if finding.reason == "ROW_TEST_FAILED"}
    problems = []
    for test in facts.run.required_tests:
        if test.verdict is not None:
            continue
        outcome = outcomes.get(test.unique_id or "")
        if outcome is not None and outcome.status == NO_ROWS:
            continue
        if outcome is None or outcome.status not in _RAN or test.unique_id not in facts.test_results:
            problems.append(_did_not_run(test.name, outcome.message if outcome else None))
        elif outcome.status == "fail" and outcome.detail not in reported:
            problems.append(f"The test {test.name} failed, but no finding records it.")
    return problems


def _did_not_run(name: str, message: str | None) -> str:
    return f"The required test {name} did not run" + (f": {message}" if message else ".")


def _deferred(run: RunRecord, receipts: list[Receipt]) -> set[str]:
    """Of batches that declare one partition, the first that may publish goes ahead, and later ones wait."""
    by_id = {receipt.batch_id: receipt for receipt in receipts}
    deferred: set[str] = set()
    publishing = {receipt.batch_id for receipt in receipts if may_publish(receipt, run.settings["publish"])}
    for rivals in run.rivals:
        # Skip batches that are already deferred, so that a circle of batches cannot all wait for each other.
        claiming = [batch_id for batch_id in rivals if batch_id in publishing and batch_id not in deferred]
        if claiming:
            later = rivals[rivals.index(claiming[0]) + 1 :]
            deferred.update(batch_id for batch_id in later if by_id[batch_id].manifest_verdict == "pass")
    return deferred
