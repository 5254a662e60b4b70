"""Shows a gate run's decisions to an operator."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from partition_gate_dagster.cli.options import Place
from partition_gate_dagster.cli.terminal import coloured, plain, print_table, say
from partition_gate_dagster.evidence.records import VERDICTS, BatchReport, Decision, Finding, Receipt, Report
from partition_gate_dagster.reporting.advice import Step, next_steps, who_must_act
from partition_gate_dagster.text import counted

if TYPE_CHECKING:
    from rich.text import Text

_MOST_ROWS = 30
_REMOVED_AS = {
    "corrected": "that the same batch corrected",
    "restated": "that a newer batch restated",
    "dropped": "that a new revision dropped",
}


def print_report(report: Report, place: Place) -> None:
    for notice in report.notices:
        say(plain("Note: ", "yellow"), notice)
    if not (report.batches or report.left_out or report.errors):
        say("Nothing to judge: no batch is open or has changed.")
    feeds = list(dict.fromkeys(batch.feed for batch in report.batches))
    for feed in feeds:
        batches = [batch for batch in report.batches if batch.feed == feed]
        if feed != feeds[0]:
            say()
        print_decisions(batches)
        say()
        _print_outcome(batches, report.audit_only)
        if refused := [batch for batch in batches if not batch.final_decision.lets_out]:
            _print_next_steps(refused, replace(place, feed=feed) if len(feeds) > 1 or place.feeds else place)
    for batch_id, why in list(report.left_out.items())[:_MOST_ROWS]:
        say(f"Batch {batch_id} was left out: {why}.")


def print_decisions(batches: Sequence[Receipt]) -> None:
    """Print the verdicts of each batch, then its findings. Of many batches, the refused ones are listed."""
    refused = [batch for batch in batches if not batch.final_decision.lets_out]
    listed = batches if len(batches) <= _MOST_ROWS else refused[:_MOST_ROWS]
    tally = Counter(batch.final_decision for batch in batches)
    summary = ", ".join(f"{tally[decision]:,} {decision}" for decision in reversed(Decision) if tally[decision])
    say(plain(batches[0].feed, "bold"), f": {summary}")
    if listed:
        say()
        print_table(
            ["batch", "revision", *VERDICTS, "decision"],
            [
                [
                    b.batch_id or "(no batch)",
                    _revision(b),
                    *(_verdict(b, verdict) for verdict in b.verdicts.values()),
                    coloured(b.final_decision),
                ]
                for b in listed
            ],
            indent=2,
        )
        _print_rest(len(refused) - _MOST_ROWS, "refused batch")
    findings = [finding for batch in batches for finding in batch.findings if finding.accepted_by != "adoption"]
    if findings:
        say()
        print_findings(findings, several_batches=len(batches) > 1)
    for label, style, notes in (
        ("Warning: ", "yellow", [note for batch in batches for note in batch.warnings]),
        ("Unknown: ", "magenta", [note for batch in batches for note in batch.problems]),
    ):
        for note in list(dict.fromkeys(notes))[:_MOST_ROWS]:
            say()
            say(plain(label, style), note)


def print_findings(findings: Sequence[Finding], *, several_batches: bool = False) -> None:
    """Print findings, the open ones first."""
    ordered = sorted(findings, key=lambda finding: finding.accepted_by is not None)
    print_table(
        ["batch", "tenant", "date", "reason", "declared", "landed", "note"],
        [
            [
                finding.batch_id if several_batches else None,
                finding.tenant_id if finding.tenant_id is not None or finding.business_date else "(whole batch)",
                finding.business_date,
                plain(finding.reason, "dim" if finding.accepted_by else "red"),
                finding.expected_row_count,
                finding.observed_row_count,
                _note(finding),
            ]
            for finding in ordered[:_MOST_ROWS]
        ],
        indent=2,
    )
    _print_rest(len(ordered) - _MOST_ROWS, "finding")


def _print_rest(number: int, noun: str) -> None:
    if number > 0:
        say(plain(f"  and {counted(number, f'more {noun}')}; --json lists them all", "dim"))


def _verdict(batch: Receipt, verdict: str) -> "Text":
    """Adopted history fails the checks that need a manifest, and that is nobody's fault."""
    return (
        plain("unverified", "dim")
        if batch.final_decision is Decision.ADOPT and verdict != "pass"
        else coloured(verdict)
    )


def _revision(batch: Receipt) -> str | None:
    how = batch.authorization
    if how is None or batch.manifest_revision is None:
        return batch.manifest_revision
    return f"{batch.manifest_revision} ({f'by {how.authorized_by}' if how.authorized_by else how.method})"


def _note(finding: Finding) -> str:
    accepted = f"waiver {finding.waiver_id}" if finding.waiver_id else finding.accepted_by
    # A finding with no deadline counts as overdue too, so only the opposite is worth saying.
    due = None if finding.verdict == "manifest" or finding.overdue else "not yet due"
    return "; ".join(filter(None, [finding.detail, f"accepted by {accepted}" if accepted else due]))


def _print_outcome(batches: list[BatchReport], audit_only: bool) -> None:
    relation = batches[0].published_relation
    publications = [batch.publication for batch in batches if batch.publication]
    written = sum(publication.partitions_written for publication in publications)
    removed = [one for publication in publications for one in publication.removed]
    if audit_only:
        say("Audit only: nothing was published or authorized.")
    elif written:
        rows = counted(sum(publication.rows_written for publication in publications), "row")
        say(f"Published {rows} in {counted(written, 'partition')} to {relation}.")
    elif not removed:
        say(f"{relation} is unchanged.")
    for cause, words in _REMOVED_AS.items():
        if of_cause := [one for one in removed if one.cause == cause]:
            lost, partitions = sum(one.rows for one in of_cause), sum(one.partitions for one in of_cause)
            say(f"Removed {counted(lost, 'row')} of {counted(partitions, 'partition')} {words}.")
    if kept := sum(publication.partitions_kept for publication in publications):
        say(f"Kept {counted(kept, 'partition')} unchanged: a waiver cannot remove rows or publish a key twice.")
    for evidence in dict.fromkeys(batch.evidence for batch in batches if batch.evidence):
        say(plain("Evidence: ", "dim"), evidence)


def _print_next_steps(refused: list[BatchReport], place: Place) -> None:
    kinds = defaultdict(list)
    for batch in sorted(refused, key=lambda batch: list(Decision).index(batch.final_decision)):
        kinds[batch.final_decision, batch.must_act].append(batch)
    for first, *others in kinds.values():
        decision, reasons = first.final_decision, {finding.reason for finding in first.open_findings}
        steps = next_steps(decision, reasons, first.batch_id, first.manifest_revision, [one.batch_id for one in others])
        print_steps(decision, reasons, first.owners, steps, place)


def print_steps(
    decision: Decision, reasons: Collection[str], owners: Mapping[str, Sequence[str]], steps: list[Step], place: Place
) -> None:
    """Say who must act on one kind of refusal, and what to type."""
    say()
    say(coloured(decision), f": {who_must_act(decision, reasons, owners)} must act.")
    for step in steps:
        say(f"  {step.advice}")
        say(plain(f"    {place.command(*step.arguments)}", "bold"))
