"""The commands that set things up: `init`, `doctor` and `migrate`."""

from dataclasses import asdict, replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from partition_gate_dagster.cli.options import AsJson, Place, with_place
from partition_gate_dagster.cli.terminal import plain, print_json, say
from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.text import counted

if TYPE_CHECKING:
    from partition_gate_dagster.onboarding.layout import Declaration
    from partition_gate_dagster.onboarding.roster import Roster
    from partition_gate_dagster.onboarding.scaffold import Scaffolding

_STATUS_COLOURS = {"ok": "green", "warn": "yellow", "fail": "bold red"}


@with_place
def init(
    place: Place,
    directory: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="The dbt project, new or not.")] = None,
    table: Annotated[
        str | None, typer.Option("--table", metavar="SCHEMA.TABLE", help="Also declare this table as a feed.")
    ] = None,
    roster: Annotated[
        bool, typer.Option("--roster", help="The producer sends no manifest: make one from a list of its tenants.")
    ] = False,
    tenant: Annotated[
        str | None, typer.Option("--tenant", metavar="COLUMN", help="The table's column for the tenant.")
    ] = None,
    create: Annotated[
        bool, typer.Option("--create-control-tables", help="Also create missing manifest and completions tables.")
    ] = False,
    upgrade: Annotated[
        bool, typer.Option("--upgrade", help="Also bring the gate's own files up to date with this version.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Add what a folder lacks to gate the feeds declared in its source YAML.

    --feed names the feed that --table declares, or the one to create control tables for.

    Example: partition-gate init my_dbt_project --table landing.orders --create-control-tables
    """
    from partition_gate_dagster.onboarding.new_feed import Wanted, init_with_table
    from partition_gate_dagster.onboarding.roster import roster_faults
    from partition_gate_dagster.onboarding.scaffold import init_project
    from partition_gate_dagster.project.project import choose_feed

    place = replace(place, project=directory or place.project)
    feed, new = place.feed, None
    if table is None and (roster or tenant):
        raise UsageError("--roster and --tenant go with --table.")
    if table is None:
        done = init_project(place.project, place.target, place.profiles_dir, upgrade=upgrade)
    else:
        wanted = Wanted(table, feed, tenant, roster)
        done, new = init_with_table(place.project, wanted, place.target, place.profiles_dir, upgrade=upgrade)
        feed = new.name
    declared = {one.name: one for one in done.layout.feeds}
    feeds = [declared[choose_feed(feed, declared)]] if feed else list(declared.values())
    if not as_json:
        _print_files(done)
    created = _create_control_tables(place, [one.name for one in feeds]) if create else []
    readers = {one.name: done.layout.direct_readers(one) for one in feeds}
    warnings = list(roster_faults(done.layout))
    if as_json:
        files = {"written": done.written, "removed": done.removed, "outdated": done.outdated}
        found = {"direct_readers": readers, "warnings": warnings}
        print_json({"feeds": list(declared), **files, "created": created, **found})
        return
    for name in created:
        say(plain("created ", "green"), name)
    for warning in warnings:
        say(plain("A run will refuse this roster. ", "yellow"), warning)
    if not (done.written or done.removed or done.outdated or created):
        say("Nothing was missing.")
    if not feeds:
        say("No feed is declared yet. Name a table: ", plain("partition-gate init DIR --table SCHEMA.TABLE", "bold"))
        return
    for one in feeds:
        _print_advice(done, one, readers[one.name])
    if new and (better := new.other_load_time):
        say()
        say(plain(f"The source keeps its own loaded_at_field, {declared[new.name].loaded_at}.", "yellow"))
        say(f"The gate needs the time at which a row was last loaded. If that is not it, change it to {better.value}.")
    if any(name.endswith("_census.sql") for name in done.written):
        _print_dagster_lines(done.layout.directory)
    say()
    place = replace(place, feed=feed if len(declared) > 1 else None)
    if new and new.roster:
        _print_roster(done, new.roster, place)
    else:
        say("Next: ", plain(place.command("doctor"), "bold"))


def _print_roster(done: "Scaffolding", roster: "Roster", place: Place) -> None:
    gone = f", and {roster.gone:,} more that seem to have left" if roster.gone else ""
    say(f"{done.layout.name_of(roster.seed)} lists {counted(roster.active, 'tenant')}{gone}.")
    say("Check it and keep it: it comes from the landed rows, so it lacks any tenant that has never delivered.")
    for name in roster.left_out:
        say(f"A seed cannot hold the tenant {name!r}, so its rows will be refused. Rename it in `tenant`.")
    say(f"From {roster.first_date} on, each owes at least one row a day.")
    if roster.irregular:
        count = counted(len(roster.irregular), "tenant")
        say(f"Days with no rows are common for {count}, such as {roster.irregular[0]}, and each would be held.")
        say("If such days are normal, set min_rows to 0 in the seed, or remove those `weekdays` from the model.")
    if roster.silent_days:
        days = counted(roster.silent_days, "day")
        say(f"Nothing has landed for the {days} since. If no rows are owed for that time, set the model's `last_date`.")
    if roster.has_history:
        until = str(roster.first_date - timedelta(days=1))
        adopt = place.command("adopt", "--to", until, "--by", "NAME", "--reason", "TEXT")
        say("To publish the earlier dates unjudged: ", plain(adopt, "bold"))
    say()
    say("Next: ", plain(place.command("run", "--batch", str(roster.first_date)), "bold"))


def _create_control_tables(place: Place, feeds: list[str]) -> list[str]:
    from partition_gate_dagster.ledger.database import Database
    from partition_gate_dagster.onboarding.control_tables import create_control_tables

    project = place.open()
    chosen = [project.feed(name) for name in feeds]
    with Database(project.profile) as db:
        return [name for feed in chosen for name in create_control_tables(db, feed)]


def _print_files(done: "Scaffolding") -> None:
    for verb, names in (("wrote ", done.written), ("removed ", done.removed)):
        for name in names:
            say(plain(verb, "green"), name)
    for name in done.outdated:
        say(plain("out of date ", "yellow"), name, "; `partition-gate init --upgrade` puts it right")


def _print_advice(done: "Scaffolding", feed: "Declaration", readers: list[str]) -> None:
    if (name := done.layout.name_of(feed.file)) in done.written:
        say()
        say(f"Check these guesses in {name}:")
        for line in feed.file.read_text(encoding="utf-8").splitlines():
            setting, marked, why = line.strip().partition("  # GUESS: ")
            if marked:
                say(f"  {setting:48} ", plain(why, "dim"))
        for other in done.layout.sources_over(feed):
            if other.settings is None:
                say()
                say(
                    f"{done.layout.name_of(other.file)} has the same table as {other.source}.{other.name}. "
                    f"Its tests there do not hold a batch back: copy those that should to {name}."
                )
    if readers:
        say()
        say(f"These read the unjudged rows of {feed.name}. Point them at {{{{ ref('{feed.settings.publish_as}') }}}}:")
        for name in readers:
            say(f"  {name}")


def _print_dagster_lines(directory: Path) -> None:
    say()
    say('To run it in Dagster, give your own @dbt_assets exclude="tag:partition_gate", and add:')
    say("  from partition_gate_dagster import build_definitions")
    say(f"  defs = dagster.Definitions.merge(defs, build_definitions({str(directory)!r}))")


@with_place
def doctor(place: Place, as_json: AsJson = False) -> None:
    """Check the set-up, and give the fix for each fault.

    It looks at the connection, versions, privileges, tables and evidence store.

    Exits 1 if the gate could not run. A warning does not change the exit.

    Example: partition-gate doctor
    """
    from partition_gate_dagster.onboarding.doctor import examine

    checks = examine(place.open(), place.feed)
    failures, warnings = (sum(check.status == status for check in checks) for status in ("fail", "warn"))
    if as_json:
        print_json({"ok": not failures, "checks": [asdict(check) for check in checks]})
        raise typer.Exit(1 if failures else 0)
    heading = None
    for check in checks:
        if check.feed != heading:
            say()
            say(plain(heading := check.feed, "bold"))
        say(plain(f"{check.status:5}", _STATUS_COLOURS[check.status]), f"{check.name:17} {check.detail}")
        if check.fix:
            say(" " * 23, plain("Fix: ", "dim"), check.fix)
    say()
    say(f"{counted(failures, 'failure')}, {counted(warnings, 'warning')}.")
    raise typer.Exit(1 if failures else 0)


@with_place
def migrate(place: Place) -> None:
    """Create the ledger, or bring it up to date.

    Other commands do this themselves. It is for a ledger whose owner is not the role that runs the gate.

    Example: partition-gate migrate --target admin
    """
    from partition_gate_dagster.ledger.open_ledger import connect

    with connect(place.open()) as db:
        say(f"The ledger in schema {db.profile.ledger_schema} is up to date.")


def register(app: typer.Typer) -> None:
    for command in (init, doctor, migrate):
        app.command()(command)
