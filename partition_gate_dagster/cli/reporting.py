"""The commands that show the ledger to people: `status` and `report`. Neither needs dbt."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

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


@with_place
def status(
    place: Place,
    tenant: Tenants = None,
    business_date: OneDate = None,
    first: FromDate = None,
    last: ToDate = None,
    prometheus: Annotated[bool, typer.Option("--prometheus", help="Print gauges in Prometheus's text format.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show tenants against business dates, worst first; or explain one partition.

    It shows what the gate last judged, for every feed unless one is named, and exits 0 whatever that is.

    Example: partition-gate status --tenant tenant_c --date 2026-09-22
    """
    from partition_gate_dagster.cli.explanation import print_explanation
    from partition_gate_dagster.cli.overview import print_overview
    from partition_gate_dagster.ledger.open_ledger import reading_feeds
    from partition_gate_dagster.reporting.scope import Scope, one_moment
    from partition_gate_dagster.reporting.status_document import status_document

    if business_date and (first or last):
        raise UsageError("Give --date, or --from and --to, but not both.")
    if prometheus and as_json:
        raise UsageError("Give --prometheus or --json, but not both.")
    scope = Scope(tuple(dict.fromkeys(tenant or ())), business_date or first, business_date or last)
    with reading_feeds(place.open(), place.feeds) as (db, feeds), one_moment(db):
        if prometheus:
            from partition_gate_dagster.reporting.prometheus import exposition

            print(exposition(db, feeds, scope), end="")
        elif as_json:
            print_json({"feeds": [status_document(db, recorded, scope) for recorded in feeds]})
        else:
            for recorded in feeds:
                if recorded is not feeds[0]:
                    say()
                own = replace(place, feed=recorded.name) if len(feeds) > 1 else place
                (print_explanation if scope.is_one_partition else print_overview)(db, recorded, scope, own)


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

    With --tenant, the file holds nothing of the other tenants.

    Example: partition-gate report --tenant tenant_c --from 2026-07-01 --output tenant_c.html
    """
    from partition_gate_dagster.ledger.open_ledger import reading
    from partition_gate_dagster.reporting.page import render_page
    from partition_gate_dagster.reporting.scope import Scope, one_moment

    scope = Scope(tuple(dict.fromkeys(tenant or ())), first, last)
    with reading(place.open(), place.feed) as (db, recorded), one_moment(db):
        html, grid = render_page(db, recorded, scope)
    path = output or Path(f"{recorded.name}-report.html")
    write_file(path, html)
    if as_json:
        print_json({"feed": recorded.name, "report": str(path.absolute()), "states": grid.states})
    else:
        say(f"Wrote {path}: {counted(grid.tally.total(), 'partition')} of {counted(len(grid.rows), 'tenant')}.")


def register(app: typer.Typer) -> None:
    for command in (status, report, alerts):
        app.command()(command)
