"""The commands that judge: `run`, `sweep` and `adopt`."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from partition_gate_dagster.cli.files import write_file
from partition_gate_dagster.cli.options import (
    AllFeeds,
    AsJson,
    Batches,
    By,
    FromDate,
    Place,
    Reason,
    ToDate,
    date_option,
    date_span,
    with_place,
    with_places,
)
from partition_gate_dagster.cli.terminal import complain, print_json, progress_printer
from partition_gate_dagster.errors import GateError, UsageError

if TYPE_CHECKING:
    from partition_gate_dagster.evidence.records import Report
    from partition_gate_dagster.gate.request import Request
    from partition_gate_dagster.gate.several_feeds import Outcome


@with_places
def run(
    place: Place,
    batch: Batches = None,
    first: FromDate = None,
    last: ToDate = None,
    revision: Annotated[
        str | None, typer.Option("--revision", metavar="REVISION", help="Refuse any other manifest revision.")
    ] = None,
    audit_only: Annotated[
        bool, typer.Option("--audit-only", help="Record the verdicts, but publish and authorize nothing.")
    ] = False,
    junit: Annotated[
        Path | None, typer.Option("--junit", metavar="FILE", help="Also write JUnit XML, one test case a batch.")
    ] = None,
    all_feeds: AllFeeds = False,
    as_json: AsJson = False,
) -> None:
    """Judge batches, and publish those that pass.

    With no selection, it takes every batch that is not yet published, or whose manifest or completions changed.

    Example: partition-gate run --batch 2026-09-23
    """
    from partition_gate_dagster.gate.request import Request

    dates = date_span(first, last)
    request = Request(batch_ids=tuple(batch or ()), dates=dates, revision=revision, audit_only=audit_only)
    report, code = _judge_for_ci(request, place, all_feeds, junit) if junit else _judge(request, place, all_feeds)
    finish(report, place, as_json, code)


@with_places
def sweep(
    place: Place,
    days: Annotated[
        int | None,
        typer.Option(
            "--days", min=0, max=36500, metavar="N", help="Only batches dated, or first published, in the last N days."
        ),
    ] = None,
    all_feeds: AllFeeds = False,
    as_json: AsJson = False,
) -> None:
    """Judge again the published batches whose landing rows have changed.

    Example: partition-gate sweep --days 45
    """
    from partition_gate_dagster.gate.request import Request

    report, code = _judge(Request("sweep", days=days), place, all_feeds)
    finish(report, place, as_json, code)


@with_place
def adopt(
    place: Place,
    last: Annotated[date, date_option("--to", "The last business date.")],
    by: By,
    reason: Reason,
    as_json: AsJson = False,
) -> None:
    """Publish the history from before the gate, marked as adopted and not verified.

    Example: partition-gate adopt --to 2026-08-31 --by data-platform --reason "loaded before the gate"
    """
    from partition_gate_dagster.evidence.records import Adoption
    from partition_gate_dagster.gate.request import Request
    from partition_gate_dagster.operations.signatures import require_signature

    require_signature(by, reason)
    adoption = Adoption(adopted_to=last, adopted_by=by, reason=reason)
    finish(_judge(Request("adopt", adoption=adoption), place).report, place, as_json)


def _judge(request: "Request", place: Place, all_feeds: bool = False) -> "Outcome":
    from partition_gate_dagster.alerts import record_fault, send_alerts
    from partition_gate_dagster.gate.several_feeds import run_feeds

    if all_feeds and place.feeds:
        raise UsageError("Give --feed or --all, not both.")
    progress = progress_printer()
    project = place.open()
    # Alerts wait for the last feed, so that those which share an owner are one message.
    touched: list[str] = []

    def on_fault(names: Sequence[str], error: Exception) -> None:
        touched.extend(record_fault(project, names, error, progress))

    progress("Reading the dbt project")
    try:
        return run_feeds(project, place.feeds, all_feeds, request, progress, touched.extend, on_fault)
    finally:
        if touched:
            send_alerts(project, touched, progress)


def _judge_for_ci(request: "Request", place: Place, all_feeds: bool, path: Path) -> "Outcome":
    from partition_gate_dagster.reporting.junit import junit, unfinished

    # A run that is killed must not leave an earlier run's passes for CI to read.
    write_file(path, unfinished("The run did not finish."))
    try:
        outcome = _judge(request, place, all_feeds)
    except GateError as error:
        write_file(path, unfinished(str(error)))
        raise
    try:
        write_file(path, junit(outcome.report))
    except GateError as error:
        complain(str(error))
    return outcome


def finish(report: "Report", place: Place, as_json: bool, exit_code: int | None = None) -> NoReturn:
    """Print a report, and exit with the given code or else its worst decision's."""
    from partition_gate_dagster.cli.decisions import print_report
    from partition_gate_dagster.evidence.records import as_plain

    if as_json:
        print_json(report, default=as_plain)
    else:
        print_report(report, place)
    for feed, error in report.errors.items():
        complain(f"Feed {feed} was not judged. {error}")
    raise typer.Exit(exit_code or report.exit_code)


def register(app: typer.Typer) -> None:
    for command in (run, sweep, adopt):
        app.command()(command)
