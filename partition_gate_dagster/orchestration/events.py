"""What Dagster is told about one partition. Users' text goes into plain metadata, never into Markdown."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, date, datetime

import dagster as dg

from partition_gate_dagster.evidence.records import Decision
from partition_gate_dagster.ledger.partition_status import Cell, CellWaiver, Partition, Remark
from partition_gate_dagster.orchestration.gated_feed import CHECKS
from partition_gate_dagster.orchestration.internals import JUDGED_AT, Target
from partition_gate_dagster.project.settings import Owners
from partition_gate_dagster.reporting import wording
from partition_gate_dagster.reporting.advice import next_steps, who_must_act
from partition_gate_dagster.reporting.take_backs import TakeBack
from partition_gate_dagster.text import counted, printable

Metadata = dict[str, str | int | dg.TimestampMetadataValue]

_MOST_NAMED = 25


def failures(cell: Cell) -> dict[str, list[str]]:
    """Map each check that a partition fails to its reasons. A partition that could not be judged fails all four."""
    if cell.outcome != "failed":
        return {}
    if cell.problems:
        return {check: ["UNKNOWN"] for check in CHECKS}
    reasons = {check: _reasons(_of_check(cell.open_remarks, check)) for check in CHECKS}
    return {check: found for check, found in reasons.items() if found}


def why_red(cell: Cell, owners: Owners) -> str:
    """Say in one line why a partition fails, and who must act."""
    found = [f"{_told(cell.open_remarks)}; {_declared_and_landed(cell)}."] if cell.open_remarks else []
    loader = [f"The loader failed: {error}"] if (error := cell.listed("loader_error")) else []
    waiver = [f"{_capital(waivers)}."] if (waivers := _waivers(cell)) else []
    return printable(
        " ".join([*found, f"{_capital(_must_act(cell, owners))} must act.", *cell.problems, *loader, *waiver])
    )


def why_grey(cell: Cell) -> str:
    """Say why a partition that does not fail is not published either. It is empty for any other."""
    if cell.outcome == "waiting":
        deadline = min(share["delivery_deadline"] for share in cell.shares if share["outcome"] == "waiting")
        return printable(f"Not yet due: {_declared_and_landed(cell)}. It is due at {moment(deadline)}.")
    if cell.outcome == "failed" or cell.published:
        return ""
    batch = cell.listed("batch_id")
    if any(share["state"] == "held" for share in cell.shares):
        return printable(f"Held: its own checks pass, but another partition of batch {batch} fails.")
    return printable(f"Waiting: its own checks pass, but batch {batch} has partitions to come, or was only audited.")


def about(partition: Partition, metadata: Metadata) -> Metadata:
    """An asset's Overview shows its last event's metadata, and does not say which partition that is about."""
    return {"partition": printable(partition_name(*partition)), **metadata}


def totals(cell: Cell) -> str:
    """Give each control total as landed of declared, for each of the partition's batches."""
    each = (wording.totals(share["declared_totals"], share["observed_totals"]) for share in cell.shares)
    return "; ".join(filter(None, each))


def partition_name(tenant: str | None, day: date | str | None) -> str:
    """Rows that lack a tenant or a date are counted as a partition too."""
    whose = "rows with no tenant" if tenant is None else tenant[:100]
    return f"{whose} on {day}" if day else f"{whose}, undated"


def newest_first(partitions: Iterable[Partition]) -> list[Partition]:
    return sorted(partitions, key=lambda partition: (-partition.business_date.toordinal(), partition.tenant_id))


def failure_message(failing: Mapping[Partition, Cell], owners: Owners) -> str:
    lines = []
    for partition in newest_first(failing)[:_MOST_NAMED]:
        cell, (tenant, day) = failing[partition], partition
        lines.append(printable(f"{tenant} on {day} (batch {cell.listed('batch_id')}): {why_red(cell, owners)}"))
    if len(failing) > _MOST_NAMED:
        lines.append(f"and {len(failing) - _MOST_NAMED:,} more. Each red partition gives its own reason.")
    return "\n".join([f"The gate holds {counted(len(failing), 'partition')}.", *lines])


def passed_metadata(cell: Cell) -> Metadata:
    """The batch's decision is left out: it changes when another partition recovers, which writes nothing here."""
    otherwise = "settled" if cell.is_settled else "adopted, not verified" if cell.is_adopted else "pass"
    verdicts = {check: _told(_of_check(cell.remarks, check)) or otherwise for check in CHECKS}
    return {**_counts(cell), **verdicts, **_waiver_entry(cell), **provenance(cell)}


def failed_metadata(cell: Cell, feed: str, owners: Owners) -> Metadata:
    """Dagster merges this into the partition's last materialization, so it must overwrite every label of that."""
    unjudged = dict.fromkeys(CHECKS, "unknown") if cell.problems else {}
    state = "withdrawn" if cell.is_withdrawn else "failed"
    blame: Metadata = {
        "state": state,
        "reason": why_red(cell, owners),
        "next": _next(cell, feed),
        **_blame(cell, owners),
    }
    return blame | passed_metadata(cell) | unjudged


def grey_metadata(cell: Cell | None, erasure: TakeBack | None, *, overwrites: bool) -> Metadata:
    """For a partition that is neither red nor green. With `overwrites`, blank what its earlier events said."""
    labels = ("decision", "must_act", "next", "waiver", "totals", *CHECKS) if overwrites else ()
    if cell is None:
        state: Metadata = {"state": "no longer declared", "reason": "none"}
    else:
        state = {
            "state": "not yet due" if cell.outcome == "waiting" else cell.listed("state"),
            "reason": why_grey(cell),
        }
    return {**state, **dict.fromkeys(labels, "none"), **_counts(cell or Cell()), **_erased(erasure)}


def census_metadata(cell: Cell) -> Metadata:
    return {**_counts(cell), "gate_run_id": cell.listed("gate_run_id")}


def published_metadata(cell: Cell | None, erasure: TakeBack | None = None) -> Metadata:
    if cell is None or not cell.published:
        withdrawal = cell and cell.listed("withdrawal")
        reason = f"withdrawn {withdrawal}" if withdrawal else "no batch publishes this partition any more"
        return {"state": "withdrawn", "reason": reason, "dagster/partition_row_count": 0, **_erased(erasure)}
    published = replace(cell, shares=cell.published)
    # The totals are those of the rows last judged, which a refusal or a waiver may have kept from going out.
    went_out = cell.outcome == "passed" and cell.total("observed_row_count") == cell.total("published_row_count")
    return {
        "state": published.listed("published_state"),
        "dagster/partition_row_count": published.total("published_row_count"),
        **(_totals_entry(cell) if went_out else {}),
        "publication_id": max(share["publication_id"] for share in cell.published),
        "published_at": moment(max(share["published_at"] for share in cell.published)),
        "freshness": published.listed("freshness"),
        **_waiver_entry(cell),
        **provenance(published),
    }


def model_metadata(cell: Cell | None, erasure: TakeBack | None) -> Metadata:
    """What a model's partition was built from, and why it is empty if the published table has no rows for it."""
    if cell and cell.published:
        return {"state": cell.listed("published_state"), "published_rows": cell.total("published_row_count")}
    gone = published_metadata(cell, erasure)
    state = gone["state"] if erasure or (cell and cell.is_withdrawn) else "not published"
    return {"state": state, "published_rows": 0, "reason": f"It is empty: {gone['reason']}"}


def published_state(cell: Cell) -> Metadata:
    """What can change about a published partition while its rows stay as they are."""
    return {"state": cell.listed("published_state"), "waiver": _waivers(cell) or "none"}


def check_result(
    asset: dg.AssetKey,
    key: str,
    cell: Cell | None,
    check: str,
    *,
    target: Target | None,
    owners: Owners,
    erasure: TakeBack | None,
) -> dg.AssetCheckEvaluation:
    """Dagster cannot delete a result, so a partition that is not expected, or not yet, passes and says why."""
    passed, metadata = True, Metadata()
    if erasure:
        description = "Nothing to check: the tenant is erased."
    elif cell is None:
        description = "Nothing to check: no manifest declares this partition, and no rows have landed in it."
    elif cell.outcome == "waiting":
        description = f"Not yet due: {_declared_and_landed(cell)}"
    elif cell.is_settled and cell.outcome == "passed":
        description = "Settled: its rows are published, and it is not judged again."
    elif cell.is_adopted and cell.outcome == "passed":
        description = f"Adopted: {counted(cell.total('published_row_count'), 'row')} published, and not verified."
    else:
        remarks, failed_for = _of_check(cell.remarks, check), failures(cell).get(check)
        accepted = f"{', '.join(_reasons(remarks))} (accepted)" if remarks else "Passed"
        passed, description = not failed_for, f"{', '.join(failed_for or [accepted])}: {_declared_and_landed(cell)}"
        notes = {
            "findings": _told(remarks),
            "waiver": _waivers(cell) if remarks else "",
            "unknown": " ".join(cell.problems),
            "loader_error": "" if passed else cell.listed("loader_error"),
        }
        metadata = {name: note for name, note in notes.items() if note}
        metadata |= ({} if passed else _blame(cell, owners)) | _counts(cell) | provenance(cell)
    if cell and not erasure:
        metadata[JUDGED_AT] = dg.MetadataValue.timestamp(max(share["judged_at"] for share in cell.shares))
    return dg.AssetCheckEvaluation(
        asset_key=asset,
        check_name=check,
        partition=key,
        passed=passed,
        blocking=True,
        description=description,
        metadata=metadata,
        target_materialization_data=target,
    )


def _refusal(cell: Cell) -> Decision:
    """A batch whose waiver has ended still has the decision PUBLISH, until it is judged again."""
    decisions = {Decision(share["final_decision"]) for share in cell.shares if share["outcome"] == "failed"}
    return next(
        (decision for decision in Decision if decision in decisions and not decision.lets_out), Decision.RECOVER
    )


def _must_act(cell: Cell, owners: Owners) -> str:
    in_manifest = cell.listed("manifest_owner")
    named = dict(owners) | ({"producer": [in_manifest]} if in_manifest else {})
    return who_must_act(_refusal(cell), _reasons(cell.open_remarks), named)


def _next(cell: Cell, feed: str) -> str:
    share = next(share for share in cell.shares if share["outcome"] == "failed")
    steps = next_steps(_refusal(cell), _reasons(cell.open_remarks), share["batch_id"], share["manifest_revision"])
    commands = (shlex.join(["partition-gate", *step.arguments, "--feed", feed]) for step in steps)
    return printable(" ".join(f"{step.advice} `{command}`" for step, command in zip(steps, commands, strict=True)))


def _blame(cell: Cell, owners: Owners) -> Metadata:
    return {"must_act": _must_act(cell, owners), "decision": _refusal(cell).value}


def _waivers(cell: Cell) -> str:
    """Describe the active waivers, or else the last one, if the partition is waived or fails."""
    accepts = any((remark.accepted_by or "").startswith("waiver") for remark in cell.remarks)
    if not (accepts or cell.outcome == "failed" or "waived" in cell.listed("published_state")):
        return ""
    waivers = sorted(set(cell.waivers))
    return "; ".join(map(_waiver, [waiver for waiver in waivers if waiver.state == "active"] or waivers[-1:]))


def _waiver(waiver: CellWaiver) -> str:
    ending = {"active": "expires", "expired": "has ended: it expired", "revoked": "has ended: it was revoked"}
    ends_at = moment(waiver.ends_at)
    return f"waiver {waiver.waiver_id} by {waiver.waived_by} ({waiver.reason}) {ending[waiver.state]} at {ends_at}"


def _waiver_entry(cell: Cell) -> Metadata:
    return {"waiver": waivers} if (waivers := _waivers(cell)) else {}


def _of_check(remarks: Iterable[Remark], check: str) -> list[Remark]:
    return [remark for remark in remarks if remark.verdict == CHECKS[check]]


def _reasons(remarks: Iterable[Remark]) -> list[str]:
    return list(dict.fromkeys(remark.reason for remark in remarks))


def _told(remarks: Iterable[Remark]) -> str:
    return "; ".join(
        dict.fromkeys(
            remark.reason
            + (f" ({remark.detail})" if remark.detail else "")
            + (f", accepted by {remark.accepted_by}" if remark.accepted_by else "")
            for remark in remarks
        )
    )


def moment(when: datetime) -> str:
    return f"{when.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _declared_and_landed(cell: Cell) -> str:
    counts = f"declared {cell.total('expected_row_count'):,}, landed {cell.total('observed_row_count'):,}"
    usual = f" (usually about {cell.usual_row_count:,}, an estimate)" if cell.usual_row_count else ""
    return "; ".join(filter(None, [counts + usual, totals(cell)]))


def _counts(cell: Cell) -> Metadata:
    """A settled partition's landing rows may have been purged, so only its published count is given."""
    if cell.is_settled:
        return {"published": cell.total("published_row_count")}
    counts = {"declared": cell.total("expected_row_count"), "landed": cell.total("observed_row_count")}
    usual = {"usual (an estimate)": cell.usual_row_count} if cell.usual_row_count else {}
    return {**counts, **usual, **_totals_entry(cell)}


def _totals_entry(cell: Cell) -> Metadata:
    return {"totals": told} if (told := totals(cell)) else {}


def _erased(erasure: TakeBack | None) -> Metadata:
    return {"state": "erased", "reason": wording.taken_back(erasure)} if erasure else {}


def provenance(cell: Cell) -> Metadata:
    """The bundle named here is never a pruned one. Dagster's older events cannot be changed, and may name one."""
    columns = {"batch": "batch_id", "revision": "manifest_revision", "evidence": "evidence"}
    metadata: Metadata = {label: cell.listed(column) for label, column in columns.items()}
    if pruned := cell.total("pruned_runs"):
        metadata["pruned"] = f"{counted(pruned, 'older bundle')} of this batch, which earlier events may name"
    return metadata
