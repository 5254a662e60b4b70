"""The commands that take published rows back: `withdraw` and `erase`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from partition_gate_dagster.cli.options import AsJson, Batch, By, DryRun, OneDate, Place, Reason, Tenants, with_place
from partition_gate_dagster.cli.terminal import plain, print_json, print_table, progress_printer, say
from partition_gate_dagster.text import counted

if TYPE_CHECKING:
    from partition_gate_dagster.operations.take_back import TakenBack
    from partition_gate_dagster.project.feed import Feed
    from partition_gate_dagster.project.project import Project

_MOST_ROWS = 30


@with_place
def withdraw(
    place: Place,
    batch: Batch,
    by: By,
    reason: Reason,
    tenant: Tenants = None,
    business_date: OneDate = None,
    undo: Annotated[bool, typer.Option("--undo", help="Let the withdrawn rows be published again.")] = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Take a batch's published rows back at once. The same rows do not go out again; changed ones are judged.

    Example: partition-gate withdraw --batch 2026-09-23 --tenant tenant_a --by finance --reason "wrong currency"
    """
    from partition_gate_dagster.gate.take_backs import Signed
    from partition_gate_dagster.operations import take_back

    project, signed = place.open(), Signed(by, reason, dry_run)
    feed = project.feed(place.feed)
    taken = take_back.withdraw(
        project,
        feed,
        batch,
        signed,
        tenants=tenant or (),
        business_date=business_date,
        undo=undo,
        progress=progress_printer(),
    )
    verbs = ("Would lift the withdrawal of", "Lifted the withdrawal of") if undo else ("Would withdraw", "Withdrew")
    _finish(project, feed, taken, verbs, dry_run=dry_run, as_json=as_json)
    if not (dry_run or as_json):
        say("Next: " if undo else "Once it is corrected: ", plain(place.command("run", "--batch", batch), "bold"))


@with_place
def erase(
    place: Place,
    tenant: Annotated[str, typer.Option("--tenant", metavar="TENANT", help="The tenant.")],
    by: By,
    reason: Reason,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Remove a tenant's published rows from all of history, and ignore that tenant from then on. It is for good.

    Example: partition-gate erase --tenant tenant_a --by legal --reason "contract ended" --dry-run
    """
    from partition_gate_dagster.gate.take_backs import Signed
    from partition_gate_dagster.operations import take_back

    project = place.open()
    feed = project.feed(place.feed)
    taken = take_back.erase(project, feed, tenant, Signed(by, reason, dry_run), progress_printer())
    _finish(project, feed, taken, ("Would erase", "Erased"), dry_run=dry_run, as_json=as_json)


def _finish(
    project: "Project", feed: "Feed", taken: list["TakenBack"], verbs: tuple[str, str], *, dry_run: bool, as_json: bool
) -> None:
    from partition_gate_dagster.alerts import send_alerts

    if not dry_run:
        send_alerts(project, project.delivery_of(feed), progress_printer())
    rows = sum(one.row_count for one in taken)
    if as_json:
        print_json({"dry_run": dry_run, "row_count": rows, "partitions": [*map(asdict, taken)]})
        return
    say(f"{verbs[not dry_run]} {counted(rows, 'row')} in {counted(len(taken), 'partition')}.")
    if taken:
        print_table(
            ["feed", "batch", "tenant", "date", "rows"], [[*asdict(one).values()] for one in taken[:_MOST_ROWS]], 2
        )
    if taken[_MOST_ROWS:]:
        say(plain(f"  and {counted(len(taken) - _MOST_ROWS, 'more partition')}; --json lists them all", "dim"))


def register(app: typer.Typer) -> None:
    for command in (withdraw, erase):
        app.command()(command)
