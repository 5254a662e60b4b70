"""Running only the checks judges the batches again and publishes nothing.

The ledger's status of a published batch ignores audits, so the checks' results come from the audit itself.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime

import dagster as dg

from partition_gate_dagster.evidence.records import BatchReport, Decision, Finding, Report
from partition_gate_dagster.gate.control_models import build_control_models
from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.gate.selection import batches_between
from partition_gate_dagster.gate.session import open_session
from partition_gate_dagster.ledger.partition_status import Cell, Partition, Remark
from partition_gate_dagster.orchestration.gate_step import GateStep

# The findings of one batch, by tenant and date. Those about the whole batch are under (None, None).
_Findings = Mapping[tuple[str | None, str | None], list[Finding]]


def audit_calendar(step: GateStep) -> Iterator[dg.DagsterEvent]:
    """Audit every batch that Dagster shows. This is what "Execute all" asks for, with a run that has no partition."""
    with step.judging():
        batch_ids = _batches_in_calendar(step)
    if not batch_ids:
        first, last = step.gated.days_shown
        raise dg.Failure(f"Nothing to check: no batch is declared or has landed from {first} to {last}.")
    # As in a sensor's run, a partition that is not yet due goes on waiting.
    step.log(step.run(Request(batch_ids=batch_ids, audit_only=True, automatic=True)))
    results = yield from step.record_audit()
    if failed := [f"{result.check_name}: {result.description}" for result in results if not result.passed]:
        raise dg.Failure("\n".join(failed), allow_retries=False)


def _batches_in_calendar(step: GateStep) -> tuple[str, ...]:
    """Leave out a published batch whose rows or manifest were purged, as `run` and `sweep` do."""
    with open_session(step.project, [step.feed], step.progress) as session:
        db, inputs = session.db, session.feeds[0].inputs
        build_control_models(step.project, step.feed, db)
        dated, landed = batches_between(db, inputs, *step.gated.days_shown), inputs.landed_batches()
        published = db.column(
            "select distinct batch_id from {{ ledger }}.published_partition where feed = {{ feed }}",
            feed=step.feed.name,
        )
        with inputs.reading(landing=False):
            declared = db.column("select distinct batch_id from ({{ lines }}) as declared", lines=inputs.declared())
    purged = set(published) - (set(declared) & set(landed))
    return tuple(sorted(set(dated) - purged))


def as_audited(cells: Mapping[Partition, Cell], feed: str, report: Report) -> dict[Partition, Cell]:
    """Return the cells with what the audit found, in place of what stands in the ledger."""
    batches = {batch.batch_id: (batch, _by_partition(batch)) for batch in report.batches if batch.feed == feed}
    return {partition: _audited(partition, cell, batches) for partition, cell in cells.items()}


def _by_partition(batch: BatchReport) -> _Findings:
    grouped = defaultdict(list)
    for finding in batch.findings:
        grouped[finding.tenant_id, finding.business_date if finding.tenant_id is not None else None].append(finding)
    return grouped


def _audited(partition: Partition, cell: Cell, batches: Mapping[str | None, tuple[BatchReport, _Findings]]) -> Cell:
    if cell.is_settled or not all(share["batch_id"] in batches for share in cell.shares):
        return cell
    shares, remarks = [], []
    for share in cell.shares:
        batch, findings = batches[share["batch_id"]]
        own = findings.get((partition.tenant_id, partition.business_date.isoformat()), [])
        found = [*own, *findings.get((None, None), [])]
        remarks += [Remark(one.verdict, one.reason, one.detail, _acceptance(one), one in own) for one in found]
        fails = batch.final_decision is Decision.UNKNOWN or any(one.accepted_by is None for one in found)
        counts = [one for one in own if one.observed_row_count is not None][:1]
        shares.append(
            share
            | {name: getattr(one, name) for one in counts for name in ("expected_row_count", "observed_row_count")}
            | {"outcome": "failed" if fails else "passed", "final_decision": batch.final_decision.value}
            | {"problems": batch.problems, "evidence": batch.evidence, "judged_at": datetime.now(UTC)}
        )
    return replace(cell, shares=shares, remarks=remarks)


def _acceptance(finding: Finding) -> str | None:
    return finding.accepted_by and f"{finding.accepted_by} {finding.waiver_id or ''}".strip()
