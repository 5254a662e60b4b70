"""The commands that take in what a producer sends: `manifest read`, `manifest load` and `complete`."""

import json
import sys
from dataclasses import asdict
from decimal import Decimal
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import typer

from partition_gate_dagster.cli.options import AsJson, OneDate, Place, Tenants, with_place
from partition_gate_dagster.cli.terminal import plain, print_json, print_table, say
from partition_gate_dagster.errors import UsageError, suggest
from partition_gate_dagster.text import counted, printable

if TYPE_CHECKING:
    from partition_gate_dagster.manifests.cells import ReadOptions
    from partition_gate_dagster.manifests.manifest import Manifest

_MOST_ROWS = 30


def _option(flag: str, metavar: str, help_text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help_text)


Files = Annotated[list[str], typer.Argument(metavar="FILE...", help="Paths, URLs, or - for standard input.")]
InBatch = Annotated[str | None, _option("--batch", "BATCH", "The batch's id, where the producer names none.")]
Revision = Annotated[str | None, _option("--revision", "REVISION", "The manifest's revision, likewise.")]
Columns = Annotated[list[str] | None, _option("--column", "COLUMN=NAME", "The producer's name for a column. Repeats.")]
Constants = Annotated[list[str] | None, _option("--set", "COLUMN=VALUE", "One value for every line. Repeats.")]
Header = Annotated[str | None, _option("--header", "NAME,NAME", "The names, for a file that has no header.")]
Delimiter = Annotated[str | None, _option("--delimiter", "CHARACTER", "The separator, if it is not found.")]
Encoding = Annotated[str | None, _option("--encoding", "NAME", "The encoding, such as cp1250.")]
Sheet = Annotated[str | None, _option("--sheet", "NAME", "The sheet of a workbook.")]
DateFormat = Annotated[str | None, _option("--date-format", "FORMAT", "The form of dates, such as %d/%m/%Y.")]
Thousands = Annotated[str | None, _option("--thousands", "MARK", "What groups thousands: a comma or a point.")]
Pattern = Annotated[str | None, _option("--pattern", "FORM", "File names' form, such as ORDERS_{tenant}_{date}.csv.")]
Trailer = Annotated[
    str | None, _option("--trailer", "NAME", "The name on the lines that are totals, such as Citywide.")
]
NoTrailer = Annotated[bool, typer.Option("--no-trailer", help="Read a line named Total as a tenant's.")]
UnloadHeader = Annotated[bool, typer.Option("--unload-header", help="Redshift unloaded with HEADER.")]


@with_place
def read(
    place: Place,
    context: typer.Context,
    files: Files,
    batch: InBatch = None,
    revision: Revision = None,
    columns: Columns = None,
    constants: Constants = None,
    header: Header = None,
    delimiter: Delimiter = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    date_format: DateFormat = None,
    thousands: Thousands = None,
    pattern: Pattern = None,
    trailer: Trailer = None,
    no_trailer: NoTrailer = False,
    unload_header: UnloadHeader = False,
    as_json: AsJson = False,
) -> None:
    """Parse a producer's manifest files and print them. Needs no project and no database.

    Example: partition-gate manifest read control.csv --batch 2026-09-23 --column tenant_id=Store
    """
    from partition_gate_dagster.manifests.columns import COUNT
    from partition_gate_dagster.manifests.reader import read_manifests

    manifest = read_manifests(files, _read_options(context, _totals_declared(place)), _note)
    names = list(dict.fromkeys(["batch_id", *manifest.columns]))
    if as_json:
        _print_partitions(manifest, names)
        return
    print_table(names, islice(manifest.lines(*names), _MOST_ROWS))
    if len(manifest) > _MOST_ROWS:
        say(plain(f"and {len(manifest) - _MOST_ROWS:,} more; --json lists them all", "dim"))
    say()
    say(f"{counted(len(manifest), 'partition')}, {counted(sum(manifest.columns[COUNT]), 'row')}.")


@with_place
def load(
    place: Place,
    context: typer.Context,
    files: Files,
    batch: InBatch = None,
    revision: Revision = None,
    columns: Columns = None,
    constants: Constants = None,
    header: Header = None,
    delimiter: Delimiter = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    date_format: DateFormat = None,
    thousands: Thousands = None,
    pattern: Pattern = None,
    trailer: Trailer = None,
    no_trailer: NoTrailer = False,
    unload_header: UnloadHeader = False,
    add: Annotated[bool, typer.Option("--add", help="Add these partitions to the revision that is there.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write a producer's manifest files into the feed's manifest table, all or nothing.

    The same files again change nothing. Other content under the same revision is refused.

    Example: partition-gate manifest load control.csv --batch 2026-09-23 --revision r1
    """
    from partition_gate_dagster.ledger.database import Database
    from partition_gate_dagster.manifests.loading import load_manifest
    from partition_gate_dagster.manifests.reader import read_manifests
    from partition_gate_dagster.warehouses.open_tables import warehouse_of

    opened = place.open()
    chosen = opened.feed(place.feed)
    manifest = read_manifests(files, _read_options(context, tuple(chosen.settings.totals)), _note)
    with Database(opened.profile) as db, warehouse_of(db).adding_to(chosen, "manifest") as writable:
        loaded = load_manifest(db, writable, manifest, add, _note)
    if as_json:
        batches = [
            {
                "batch_id": row["batch_id"],
                "manifest_revision": row["revision"],
                "partitions": row["partitions"],
                "written": row["added"] > 0,
            }
            for row in loaded
        ]
        print_json({"feed": chosen.name, "table": chosen.manifest.label, "batches": batches})
        return
    written = [row for row in loaded if row["added"]]
    if kept := len(loaded) - len(written):
        say(f"{chosen.manifest.label} already has {counted(kept, 'batch')} exactly as in the file.")
    if written:
        what = counted(len(written), "batch") if written[1:] else "batch {batch_id} ({revision})".format(**written[0])
        partitions = counted(sum(row["added"] for row in written), "partition")
        say(f"Loaded {partitions} of {what} into {chosen.manifest.label}.")
        say("Next: ", plain(place.command("run"), "bold"))


@with_place
def complete(
    place: Place,
    context: typer.Context,
    tenants: Tenants = None,
    day: OneDate = None,
    rows: Annotated[int | None, typer.Option("--rows", min=0, metavar="N", help="The producer's own count.")] = None,
    batch: InBatch = None,
    revision: Revision = None,
    unfinished: Annotated[bool, typer.Option("--unfinished", help="Take back an earlier completion.")] = False,
    markers: Annotated[str | None, _option("--markers", "FOLDER", "A path or URL to search for _SUCCESS.")] = None,
    rows_from_manifest: Annotated[
        bool, typer.Option("--rows-from-manifest", help="Record the manifest's count, since a marker has none.")
    ] = False,
    columns: Columns = None,
    date_format: DateFormat = None,
    as_json: AsJson = False,
) -> None:
    """Record that the producer has finished a partition.

    It can also record every partition that has a _SUCCESS marker.

    Example: partition-gate complete --batch 2026-09-23 --tenant tenant_zero --date 2026-09-22 --rows 0
    """
    from partition_gate_dagster.ledger.database import Database
    from partition_gate_dagster.manifests.complete import complete_partitions
    from partition_gate_dagster.manifests.completions import Completion
    from partition_gate_dagster.manifests.markers import read_markers

    if markers is None and not (tenants and day):
        raise UsageError("Name the partition with --tenant and --date, or a folder with --markers.")
    if markers is not None and (rows is not None or unfinished or len(tenants or ()) > 1):
        raise UsageError("--markers goes with one --tenant at most, and with neither --rows nor --unfinished.")
    if rows_from_manifest and markers is None:
        raise UsageError("--rows-from-manifest goes with --markers.")
    opened = place.open()
    if markers is not None:
        given = [f"tenant_id={tenant}" for tenant in tenants or ()] + [f"business_date={day}"] * bool(day)
        completions = read_markers(markers, _read_options(context, also=given), _note)
    else:
        assert tenants and day
        completions = [Completion(tenant, day, batch, revision, rows, not unfinished) for tenant in tenants]
    chosen = opened.feed(place.feed)
    with Database(opened.profile) as db:
        done = complete_partitions(
            db, chosen, completions, _note, from_markers=markers is not None, manifest_counts=rows_from_manifest
        )
    if as_json:
        print_json({"feed": chosen.name, **asdict(done)})
    else:
        say(
            f"Recorded {counted(done.recorded, 'completion')} in {done.table}",
            f"; it had {done.already_recorded:,} more." if done.already_recorded else ".",
        )


def _totals_declared(place: Place) -> tuple[str, ...]:
    """Name the control totals of the project's feeds, where there is a project, without waiting for dbt."""
    if not (place.project / "dbt_project.yml").exists():
        return ()
    from partition_gate_dagster.onboarding.layout import Layout

    try:
        feeds = [feed for feed in Layout(place.project).feeds if place.feed in (None, feed.name)]
    except UsageError as error:
        _note(f"No control total is read, since the project cannot be: {error}")
        return ()
    return tuple(dict.fromkeys(name for feed in feeds for name in feed.settings.totals))


def _read_options(context: typer.Context, totals: tuple[str, ...] = (), also: list[str] | None = None) -> "ReadOptions":
    """Gather the flags that say how to read, which several commands share."""
    from partition_gate_dagster.manifests.cells import ReadOptions

    flags = context.params
    if flags.get("thousands") not in (None, ",", "."):
        raise UsageError("--thousands is a comma or a point. Spaces and apostrophes need no option.")
    if flags.get("trailer") and flags.get("no_trailer"):
        raise UsageError("Give --trailer or --no-trailer, not both.")
    named = [f"{name}={flags[name]}" for name in ("batch", "revision") if flags[name] is not None]
    return ReadOptions(
        **{name: flags[name] for name in ReadOptions.__dataclass_fields__ if name in flags}
        | {
            "totals": totals,
            "columns": _assignments("--column", flags["columns"] or [], totals),
            "constants": _assignments("--set", [*(flags.get("constants") or ()), *named, *(also or ())], totals),
        }
    )


def _assignments(flag: str, pairs: list[str], totals: tuple[str, ...]) -> dict[str, str]:
    """Read the COLUMN=TEXT pairs of a repeated flag."""
    from partition_gate_dagster.manifests import columns

    assigned: dict[str, str] = {}
    known = columns.spellings(totals)
    for pair in pairs:
        name, equals, text = pair.partition("=")
        column = next((column for column, names in known.items() if columns.plain(name) in names), None)
        if not equals or column is None:
            raise UsageError(f"{flag} {pair}: write a manifest column, `=` and a value. {suggest(name, known)}")
        if assigned.setdefault(column, text) != text:
            raise UsageError(f"{column} is given twice.")
    return assigned


def _note(text: str) -> None:
    print(f"Note: {printable(text)}", file=sys.stderr)


def _print_partitions(manifest: "Manifest", names: list[str]) -> None:
    """A line at a time, since a million would not fit in memory as one document."""
    encode = json.JSONEncoder(
        default=lambda value: f"{value:f}" if type(value) is Decimal else value.isoformat()
    ).encode
    opening = '{"partitions": [\n'
    for line in manifest.lines(*names):
        sys.stdout.write(f"{opening}  {encode(dict(zip(names, line, strict=True)))}")
        opening = ",\n"
    print("\n]}")


def register(app: typer.Typer) -> None:
    manifest = typer.Typer(help="Read or load a producer's manifest file.", no_args_is_help=True, rich_markup_mode=None)
    for command in (read, load):
        manifest.command()(command)
    app.add_typer(manifest, name="manifest")
    app.command()(complete)
