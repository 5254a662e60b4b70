"""What `status` prints of a feed: the grid, what is wrong, and what to do."""

import shutil
import textwrap
from collections.abc import Sequence

from rich.text import Text

from partition_gate_dagster.cli.decisions import print_steps
from partition_gate_dagster.cli.grid import LOOKS, draw
from partition_gate_dagster.cli.options import Place
from partition_gate_dagster.cli.terminal import console, plain, print_table, say
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.open_ledger import RecordedFeed
from partition_gate_dagster.reporting import faults, wording
from partition_gate_dagster.reporting.advice import advise
from partition_gate_dagster.reporting.incidents import Incident, OpenFinding, incidents, open_findings
from partition_gate_dagster.reporting.partitions import Grid, Mark, read_grid
from partition_gate_dagster.reporting.scope import Scope
from partition_gate_dagster.reporting.take_backs import standing_take_backs
from partition_gate_dagster.text import counted, printable

MOST_ROWS = 10
_MOST_BATCHES = 5
_ROOM_FOR_A_TABLE = 110


def print_overview(db: Database, feed: RecordedFeed, scope: Scope, place: Place) -> None:
    grid = read_grid(db, feed.name, scope)
    last_run_at = db.rows("reporting/activity.sql", feed=feed.name)[0]["last_run_at"]
    say(plain(feed.name, "bold"), f": {counted(grid.tally.total(), 'partition')}")
    print_stoppage(db, feed, place)
    if feed.is_removed:
        say_wrapped("This feed is no longer in the project.")
    if last_run_at:
        say_wrapped(f"Last run {last_run_at:%Y-%m-%d %H:%M} UTC", style="dim")
    if not grid.tally:
        say_wrapped("The gate has judged no partition" + (" in this selection." if scope.narrows else " yet."))
    if grid.rows:
        _print_grid(grid)
    if grid.tally:
        say()
        _print_legend(grid)
    print_take_backs(db, feed, scope)
    open_incidents = incidents(db, feed, scope)
    if not open_incidents:
        return
    say()
    for incident in open_incidents[:_MOST_BATCHES]:
        say_wrapped(wording.headline(incident))
    _print_rest(len(open_incidents) - _MOST_BATCHES, "batch")
    findings, total = open_findings(db, feed, scope, most=MOST_ROWS)
    print_open_findings(findings, total)
    print_advice(open_incidents, feed, place)
    if first := next((finding for finding in findings if finding.tenant_id and finding.business_date), None):
        say()
        say("To explain one partition:")
        one = ["--tenant", str(first.tenant_id), "--date", str(first.business_date)]
        say(plain(f"    {place.command('status', *one)}", "bold"))


def print_stoppage(db: Database, feed: RecordedFeed, place: Place) -> None:
    last_run_at = db.rows("reporting/activity.sql", feed=feed.name)[0]["last_run_at"]
    if stoppage := faults.stoppage(db, feed, last_run_at):
        say_wrapped(stoppage.headline, style="bold magenta")
        say_wrapped(stoppage.cause, indent=2)
        say_wrapped(f"To act: {faults.who_must_mend([feed])}. {faults.AFTER_A_FAULT.advice}", indent=2)
        say(plain(f"    {place.command(*faults.AFTER_A_FAULT.arguments)}", "bold"))
        say()


def print_open_findings(findings: Sequence[OpenFinding], total: int) -> None:
    if not findings:
        return
    say()
    if _width() >= _ROOM_FOR_A_TABLE:
        print_table(
            ["batch", "tenant", "date", "reason", "declared", "landed", "note"],
            [
                [
                    finding.batch_id,
                    finding.subject,
                    finding.business_date,
                    plain(finding.reason, "red"),
                    finding.expected_row_count,
                    finding.observed_row_count,
                    wording.note(finding),
                ]
                for finding in findings
            ],
            indent=2,
        )
    else:
        for finding in findings:
            say_wrapped(wording.finding_line(finding, wording.note(finding)), indent=2)
    _print_rest(total - len(findings), "finding")


def print_advice(open_incidents: Sequence[Incident], feed: RecordedFeed, place: Place) -> None:
    problems = dict.fromkeys(problem for incident in open_incidents for problem in incident.problems)
    for problem in list(problems)[:MOST_ROWS]:
        say()
        say(plain("Unknown: ", "magenta"), problem)
    for decision, reasons, steps in advise(open_incidents, feed):
        print_steps(decision, reasons, feed.settings["owners"], steps, place)


def print_take_backs(db: Database, feed: RecordedFeed, scope: Scope) -> None:
    if take_backs := standing_take_backs(db, feed.name, scope):
        say()
        for taken in take_backs[:_MOST_BATCHES]:
            say_wrapped(wording.taken_back(taken))
        _print_rest(len(take_backs) - _MOST_BATCHES, "record")


def say_wrapped(text: str, *, indent: int = 0, style: str = "") -> None:
    first, rest = " " * indent, " " * (indent + 2)
    for line in textwrap.wrap(
        printable(text), _width(), initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    ):
        say(plain(line, style))


def _width() -> int:
    return max(shutil.get_terminal_size((console().width, 0)).columns, 20)


def _print_grid(grid: Grid) -> None:
    lines, tenants, dates = draw(grid, _width())
    say(Text("\n").join(lines))
    if tenants < len(grid.rows):
        say_wrapped(f"The worst {tenants} of {len(grid.rows):,} tenants; choose others with --tenant.", style="dim")
    if dates < len(grid.dates):
        since = f"the dates go back to {grid.dates[0]}"
        say_wrapped(f"From {grid.dates[-dates]} on; {since}. Choose with --from and --to.", style="dim")


def _print_legend(grid: Grid) -> None:
    digits = len(f"{max(grid.tally.values()):,}")
    for mark in Mark:
        if grid.tally[mark]:
            fits = digits + len(mark.meaning) + 3 <= _width()
            say(plain(*LOOKS[mark]), f" {grid.tally[mark]:>{digits},} {mark.meaning if fits else mark.word}")


def _print_rest(number: int, noun: str) -> None:
    if number > 0:
        say_wrapped(f"and {counted(number, f'more {noun}')}; --json lists them all", indent=2, style="dim")
