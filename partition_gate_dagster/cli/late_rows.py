"""The commands about rows that an incremental model loses: `reconcile`, `audit-incrementals` and their demo."""

import gc
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from partition_gate_dagster.cli import demo
from partition_gate_dagster.cli.demo import DEMO_DIR, DemoDir, DemoProject
from partition_gate_dagster.cli.losses import print_audits, print_comparisons, print_reconciliation, print_repair
from partition_gate_dagster.cli.options import AsJson, Place, with_place
from partition_gate_dagster.cli.terminal import plain, print_json, progress_printer, say
from partition_gate_dagster.errors import UsageError


@with_place
def reconcile(
    place: Place,
    raw: Annotated[str, typer.Option("--raw", metavar="REL", help="The raw table or view, as schema.name.")],
    model: Annotated[str, typer.Option("--model", metavar="REL", help="The table or view built from it.")],
    key: Annotated[list[str], typer.Option("--key", metavar="COL", help="What identifies a row. Repeat for more.")],
    event_time: Annotated[str, typer.Option("--event-time", metavar="COL", help="When a raw row happened.")],
    loaded_at: Annotated[str, typer.Option("--loaded-at", metavar="COL", help="When a raw row was loaded.")],
    model_key: Annotated[
        list[str] | None, typer.Option("--model-key", metavar="COL", help="The key in the model, if it is renamed.")
    ] = None,
    where: Annotated[
        str | None, typer.Option("--where", metavar="SQL", help="Only the raw rows that meet this condition.")
    ] = None,
    timezone: Annotated[
        str, typer.Option("--timezone", metavar="ZONE", help="The zone of dates, and of times that have none.")
    ] = "UTC",
    keys_to: Annotated[
        Path | None, typer.Option("--keys-to", metavar="FILE", help="Write every missing key to this CSV file.")
    ] = None,
    both_ways: Annotated[
        bool, typer.Option("--both-ways", help="Also find the model's extra rows, and keys that it has twice.")
    ] = False,
    repairing: Annotated[
        bool, typer.Option("--repair", help="Merge the missing keys with dbt, and rebuild what is downstream.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="With --repair: only say what it would do.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find the raw rows that a model lacks, say why, and repair them.

    Exits 20 if rows are missing, or with --both-ways extra or repeated.

    Example: partition-gate reconcile --raw freight.shipment_events --model analytics.stg_shipment_events
    --key event_id --event-time event_timestamp --loaded-at _fivetran_synced
    """
    from partition_gate_dagster.late_rows.comparison import Comparison
    from partition_gate_dagster.late_rows.reconcile import reconcile as compare
    from partition_gate_dagster.project.dbt_adapter import dbt_of

    if dry_run and not repairing:
        raise UsageError("--dry-run goes with --repair. Without --repair nothing is changed.")
    comparison = Comparison(
        raw, model, _listed(key), event_time, loaded_at, _listed(model_key), where, timezone, both_ways
    )
    dbt = dbt_of(place.project, place.target, place.profiles_dir)
    if repairing:
        from partition_gate_dagster.late_rows.repair import repair

        done = repair(dbt, comparison, dry_run=dry_run, keys_to=keys_to, progress=progress_printer())
        if as_json:
            print_json(done.document())
        else:
            print_reconciliation(done.before)
            print_repair(done)
        raise typer.Exit(done.exit_code)
    result = compare(dbt, comparison, keys_to)
    if as_json:
        print_json(result.document())
    else:
        print_reconciliation(result)
        if result.missing_rows:
            listed = f"Every missing key is in {keys_to}." if keys_to else "--keys-to FILE lists every missing key."
            say(f"{listed} Add --repair --dry-run to see what a repair would do.")
    raise typer.Exit(result.exit_code)


@with_place
def audit_incrementals(
    place: Place,
    dialect: Annotated[
        str | None, typer.Option("--dialect", metavar="NAME", help="The SQL dialect, if not the profile's.")
    ] = None,
    manifest: Annotated[
        Path | None,
        typer.Option("--manifest", metavar="FILE", help="Use dbt's compiled SQL, and the catalog.json beside it."),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 if a model is unknown, or not compared.")] = False,
    variables: Annotated[
        str | None, typer.Option("--vars", metavar="YAML", help="Values of dbt variables, as dbt takes them.")
    ] = None,
    compare: Annotated[
        bool, typer.Option("--compare", help="Compare each built model with its full rebuild, in the warehouse.")
    ] = False,
    select: Annotated[
        list[str] | None, typer.Option("--select", metavar="MODELS", help="With --compare: a dbt selection.")
    ] = None,
    where: Annotated[
        str | None, typer.Option("--where", metavar="SQL", help="With --compare: only rows that meet this condition.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Judge whether each incremental model can lose, keep or double rows that a full rebuild would not.

    It reads the files of any dbt project, and needs no adapter and no connection. Exits 20 if a model is unsafe, and
    does not accept that in its meta.

    With --compare it also runs each model's full query against its table, writes nothing, and exits 20 only if one
    differs.

    Example: partition-gate audit-incrementals --project ../analytics --compare
    """
    from partition_gate_dagster.incremental_audit.audit import audit_project

    if (select or where) and not compare:
        raise UsageError("--select and --where go with --compare.")
    values, progress = _variables(variables), progress_printer()
    # Parsed SQL fills the heap, and the collector would spend half the time looking through it.
    gc.set_threshold(100_000)
    report = audit_project(
        place.project, dialect, place.target, place.profiles_dir, manifest=manifest, variables=values, progress=progress
    )
    if compare:
        from partition_gate_dagster.incremental_audit.compare.project import with_comparisons
        from partition_gate_dagster.project.dbt_adapter import dbt_of

        dbt = dbt_of(place.project, place.target, place.profiles_dir)
        report = with_comparisons(report, dbt, select or (), where, values, progress)
    if as_json:
        print_json(report.document())
    elif report.comparisons:
        print_comparisons(report)
    else:
        print_audits(report)
    raise typer.Exit(report.exit_code(strict=strict))


def demo_late_rows(directory: DemoDir = DEMO_DIR, project: DemoProject = None) -> None:
    """Lose three days of shipment events while dbt stays green, then diagnose and repair the loss.

    Example: partition-gate demo late-rows
    """
    from partition_gate_dagster.demo.late_rows import play
    from partition_gate_dagster.demo.workspace import Workspace

    workspace = Workspace(directory, project, say)
    say(f"Starting a local PostgreSQL for {workspace.directory}")
    play(workspace, _Narrator())
    say()
    stop = ["partition-gate", "demo", "stop", *(["--dir", str(directory)] if directory != DEMO_DIR else [])]
    say("Stop the server: ", plain(shlex.join(stop), "bold"))


class _Narrator:
    tell = staticmethod(say)
    show_audits = staticmethod(print_audits)
    show_reconciliation = staticmethod(print_reconciliation)
    show_repair = staticmethod(print_repair)

    def chapter(self, title: str) -> None:
        say()
        say(plain(title, "bold"))


def _variables(text: str | None) -> dict[str, Any]:
    import yaml

    with suppress(yaml.YAMLError, ValueError, RecursionError):
        if isinstance(values := yaml.safe_load(text or "{}"), dict):
            return {str(name): value for name, value in values.items()}
    raise UsageError("--vars must be a YAML dictionary, such as '{days_back: 3}'.")


def _listed(columns: list[str] | None) -> tuple[str, ...]:
    return tuple(name for given in columns or () for name in ([given] if '"' in given else given.split(",")))


def register(app: typer.Typer) -> None:
    for command in (reconcile, audit_incrementals):
        app.command()(command)
    demo.commands.command("late-rows")(demo_late_rows)
