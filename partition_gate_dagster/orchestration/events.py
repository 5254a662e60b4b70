"""What Dagster is told about one partition. Users' text goes into plain metadata, never into Markdown."""

from collections.abc import Iterable, Mapping

import dagster as dg

from partition_gate_dagster.ledger.partition_status import Cell, Partition, Remark
from partition_gate_dagster.orchestration.gated_feed import CHECKS
from partition_gate_dagster.orchestration.internals import Target
from partition_gate_dagster.text import counted, printable

Metadata = dict[str, str | int]

_MOST_NAMED = 25


def failing_checks(cell: Cell) -> list[str]:
    """Name the checks that a failed partition fails. What could not be judged passes none."""
    if cell.outcome != "failed":
        return []
    open_verdicts = {remark.verdict for remark in cell.remarks if remark.accepted_by is None}
    return [check for check, verdict in CHECKS.items() if cell.problems or verdict in open_verdicts]


def source_metadata(cell: Cell) -> Metadata:
    verdicts = {check: _told(_remarks(cell, check)) or "pass" for check in CHECKS}
    return {**_counts(cell), **verdicts, **_provenance(cell)}


def census_metadata(cell: Cell) -> Metadata:
    return {**_counts(cell), "gate_run_id": cell.listed("gate_run_id")}


def published_metadata(cell: Cell | None) -> Metadata:
    if cell is None or not cell.published:
        return {"state": "withdrawn", "dagster/partition_row_count": 0}
    published = Cell(cell.published, cell.remarks)
    waived = _told(remark for remark in cell.remarks if (remark.accepted_by or "").startswith("waiver"))
    return {
        "state": published.listed("published_state"),
        "dagster/partition_row_count": published.total("published_row_count"),
        "publication_id": max(share["publication_id"] for share in cell.published),
        "freshness": published.listed("freshness"),
        **({"waived": waived} if waived else {}),
        **_provenance(published),
    }


def check_evaluation(
    asset: dg.AssetKey, key: str, cell: Cell, check: str, target: Target | None, *, blocking: bool
) -> dg.AssetCheckEvaluation:
    remarks = _remarks(cell, check)
    passed = check not in failing_checks(cell)
    notes = {
        "findings": _told(remarks),
        "unknown": " ".join(cell.problems),
        "loader_error": "" if passed else cell.listed("loader_error"),
    }
    reasons = ", ".join(dict.fromkeys(remark.reason for remark in remarks))
    verdict = "UNKNOWN" if cell.problems else f"{reasons} (accepted)" if reasons and passed else reasons or "Passed"
    return dg.AssetCheckEvaluation(
        asset_key=asset,
        check_name=check,
        partition=key,
        passed=passed,
        blocking=blocking,
        description=f"{verdict}: {_declared_and_landed(cell)}",
        metadata={**{name: note for name, note in notes.items() if note}, **_counts(cell), **_provenance(cell)},
        target_materialization_data=target,
    )


def failure_message(failing: Mapping[Partition, Cell]) -> str:
    """Say why these partitions are red. A red cell's own panel shows no metadata, but it links to this."""
    lines = [
        f"{partition.tenant_id} on {partition.business_date} (batch {cell.listed('batch_id')}): {_why(cell)}"
        for partition, cell in sorted(failing.items(), key=lambda item: item[0][::-1])[:_MOST_NAMED]
    ]
    if len(failing) > _MOST_NAMED:
        lines.append(f"and {len(failing) - _MOST_NAMED:,} more; `partition-gate missing` lists them all.")
    return "\n".join([f"The gate holds {counted(len(failing), 'partition')}.", *map(printable, lines)])


def _why(cell: Cell) -> str:
    found = _told(remark for remark in cell.remarks if remark.accepted_by is None)
    loader = [f"The loader failed: {error}"] if (error := cell.listed("loader_error")) else []
    return " ".join([*([f"{found}; {_declared_and_landed(cell)}."] if found else []), *cell.problems, *loader])


def _remarks(cell: Cell, check: str) -> list[Remark]:
    return [remark for remark in cell.remarks if remark.verdict == CHECKS[check]]


def _told(remarks: Iterable[Remark]) -> str:
    return "; ".join(
        dict.fromkeys(
            remark.reason
            + (f" ({remark.detail})" if remark.detail else "")
            + (f", accepted by {remark.accepted_by}" if remark.accepted_by else "")
            for remark in remarks
        )
    )


def _declared_and_landed(cell: Cell) -> str:
    return f"declared {cell.total('expected_row_count'):,}, landed {cell.total('observed_row_count'):,}"


def _counts(cell: Cell) -> Metadata:
    return {"declared": cell.total("expected_row_count"), "landed": cell.total("observed_row_count")}


def _provenance(cell: Cell) -> Metadata:
    columns = {
        "batch": "batch_id",
        "revision": "manifest_revision",
        "decision": "final_decision",
        "evidence": "evidence",
    }
    return {label: cell.listed(column) for label, column in columns.items()}
