"""The commands that show the ledger to people: `status` and `report`. Neither needs dbt."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from partition_gate_dagster.cli.alerts import alerts
from partition_gate_dagster.cli.files import write_file
from partition_gate_dagster.cli.options import (
    AsJson,
    FromDate,
    OneDate,
    Place,
    Tenants,
    ToDate,
    with_place,
)
from partition_gate_dagster.cli.terminal import print_json, say
from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.text import counted

if TYPE_CHECKING:
    from partition_gate_dagster.ledger.database import Database
    from partition_gate_dagster.ledger.open_ledger import RecordedFeed
    from partition_gate_dagster.reporting.scope import Scope

# With more, their grids would push the first screen out of sight.
_MOST_FEEDS_IN_FULL = 3


@with_place
def status(
    place: Place,
    tenant: Tenants = None,
    business_date: OneDate = None,
    first: FromDate = None,
    last: ToDate = None,
    failing: Annotated[bool, typer.Option("--failing", help="Show only the feeds that someone must act on.")] = False,
    prometheus: Annotated[bool, typer.Option("--prometheus", help="Print gauges in Prometheus's text format.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show tenants against business dates, worst first; or explain one partition.

    With several feeds it gives a line for each, and what to do. It shows what the gate last judged, and exits 0
    whatever that is.

    Example: partition-gate status --tenant tenant_c --date 2026-09-22
    """
    from partition_gate_dagster.ledger.open_ledger import reading_feeds
    from partition_gate_dagster.reporting.scope import Scope, one_moment
    from partition_gate_dagster.reporting.status_document import status_document
    from partition_gate_dagster.reporting.summary import summarize

    if business_date and (first or last):
        raise UsageError("Give --date, or --from and --to, but not both.")
    if prometheus and (as_json or failing):
        raise UsageError(f"Give --prometheus or {'--json' if as_json else '--failing'}, but not both.")
    scope = Scope(tuple(dict.fromkeys(tenant or ())), business_date or first, business_date or last)
    with reading_feeds(place.open(), place.feeds) as (db, feeds), one_moment(db):
        if prometheus:
            from partition_gate_dagster.reporting.prometheus import exposition

            print(exposition(db, feeds, scope), end="")
        elif as_json:
            shown = [one.feed for one in summarize(db, feeds, scope).failing] if failing else feeds
            print_json({"feeds": [status_document(db, recorded, scope) for recorded in shown]})
        else:
            _print_status(db, feeds, scope, place, failing=failing)


def _print_status(db: "Database", feeds: list["RecordedFeed"], scope: "Scope", place: Place, *, failing: bool) -> None:
    from partition_gate_dagster.cli.explanation import print_explanation
    from partition_gate_dagster.cli.first_screen import print_first_screen
    from partition_gate_dagster.cli.overview import print_overview
    from partition_gate_dagster.reporting.summary import summarize

    print_feed = print_explanation if scope.is_one_partition else print_overview
    if len(feeds) == 1 and not failing:
        print_feed(db, feeds[0], scope, place)
        return
    summary = summarize(db, feeds, scope)
    print_first_screen(summary, place, only_failing=failing)
    if len(feeds) <= _MOST_FEEDS_IN_FULL and not failing:
        for one in summary.feeds:
            say()
            print_feed(db, one.feed, scope, replace(place, feed=one.feed.name))


@with_place
def report(
    place: Place,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Where to write. Default: FEED-report.html.")
    ] = None,
    tenant: Tenants = None,
    first: FromDate = None,
    last: ToDate = None,
    as_json: AsJson = False,
) -> None:
    """Write one HTML file that shows a feed's deliveries, and needs no network or login.

    With several feeds and no --feed, it opens with a page of them all. With --tenant, it is of one feed, and holds
    nothing of the other tenants.

    Example: partition-gate report --tenant tenant_c --from 2026-07-01 --output tenant_c.html
    """
    from partition_gate_dagster.ledger.open_ledger import reading_feeds
    from partition_gate_dagster.project.project import choose_feed
    from partition_gate_dagster.reporting.page import render_report
    from partition_gate_dagster.reporting.scope import Scope, one_moment

    scope = Scope(tuple(dict.fromkeys(tenant or ())), first, last)
    with reading_feeds(place.open(), place.feeds) as (db, feeds), one_moment(db):
        names = [feed.name for feed in feeds]
        only = choose_feed(place.feed, names) if scope.tenants or len(feeds) == 1 else None
        html, grids = render_report(db, feeds, scope, place.command)
    path = output or Path(f"{only or 'feeds'}-report.html")
    write_file(path, html)
    if as_json:
        states = {state: sum(grid.states[state] for grid in grids) for state in grids[0].states}
        print_json({"feed": only, "feeds": names, "report": str(path.absolute()), "states": states})
    else:
        whose = counted(len(grids[0].rows), "tenant") if only else counted(len(feeds), "feed")
        say(f"Wrote {path}: {counted(sum(grid.tally.total() for grid in grids), 'partition')} of {whose}.")


def register(app: typer.Typer) -> None:
    for command in (status, report, alerts):
        app.command()(command)
