"""The commands for what is missing: `missing` and `recover`."""

import csv
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from partition_gate_dagster.cli.options import AsJson, Batches, Place, Tenants, with_place
from partition_gate_dagster.cli.terminal import plain, print_json, print_table, progress_printer, say
from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.text import counted, printable

if TYPE_CHECKING:
    from partition_gate_dagster.ledger.gaps import Gap

_COLUMNS = {
    "batch": "batch_id",
    "tenant": "tenant_id",
    "date": "business_date",
    "declared": "expected_row_count",
    "landed": "observed_row_count",
    "revision": "manifest_revision",
    "owner": "owner",
    "overdue": "overdue",
    "reasons": "reasons",
}


@with_place
def missing(
    place: Place,
    batch: Batches = None,
    tenant: Tenants = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, to send to a producer.")] = False,
    as_json: AsJson = False,
) -> None:
    """List what to ask of whom: every failing partition, as it was last judged.

    Example: partition-gate missing --csv > missing.csv
    """
    from partition_gate_dagster.ledger.gaps import gaps_of
    from partition_gate_dagster.ledger.open_ledger import reading

    if as_csv and as_json:
        raise UsageError("Choose one of --csv and --json.")
    with reading(place.open(), place.feed) as (db, recorded):
        gaps = gaps_of(db, recorded.name, recorded.settings)
    gaps = [gap for gap in gaps if (not batch or gap.batch_id in batch) and (not tenant or gap.tenant_id in tenant)]
    if as_csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        columns = [*_COLUMNS.values(), *(["totals"] if recorded.settings.get("totals") else [])]
        writer.writerow(columns)
        for gap in gaps:
            values = _as_text(gap) | {"overdue": str(gap.overdue).lower()}
            writer.writerow([_inert(values[name]) for name in columns])
    elif _print_gaps(gaps, as_json, "Nothing is missing."):
        say()
        say("Next: ", plain(place.command("recover" if recorded.settings["loader"] else "run"), "bold"))


@with_place
def recover(
    place: Place,
    batch: Batches = None,
    tenant: Tenants = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would be loaded, and change nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Call the feed's loader for exactly the failing partitions, and judge their batches again.

    Example: partition-gate recover --batch 2026-09-23 --dry-run
    """
    from partition_gate_dagster.alerts import record_fault, send_alerts
    from partition_gate_dagster.cli.gating import finish
    from partition_gate_dagster.operations import recover as recovery

    progress, opened = progress_printer(), place.open()
    chosen, wanted = opened.feed(place.feed), recovery.among(batch or (), tenant or ())
    loader = chosen.settings.loader
    recovery.require_judged(opened, chosen, batch or ())
    if not dry_run:
        try:
            report = recovery.recover(opened, chosen, wanted, progress)
        except Exception as error:
            if not isinstance(error, recovery.LOADER_ERRORS):
                record_fault(opened, [chosen.name], error, progress)
            raise
        finally:
            send_alerts(opened, opened.judged_with(chosen.name), progress)
        finish(report, place, as_json)
    if loader is None:
        progress(f"Feed {chosen.name} has no `loader`, so a recovery would only judge its failing batches again")
    gaps = [gap for gap in recovery.open_gaps(opened, chosen, wanted) if gap.loadable]
    if _print_gaps(gaps, as_json, "Nothing would be loaded.") and loader:
        say()
        say(f"Dry run: {loader} would be called with {counted(len(gaps), 'partition')}, less any that pass by then.")


def _print_gaps(gaps: list["Gap"], as_json: bool, when_none: str) -> bool:
    """Say whether a table was printed."""
    if as_json:
        print_json({"partitions": [asdict(gap) for gap in gaps]})
    elif gaps:
        shown = _COLUMNS | {"totals": "totals"}
        print_table(list(shown), [[values[name] for name in shown.values()] for values in map(_as_text, gaps)])
    else:
        say(when_none)
    return bool(gaps) and not as_json


def _as_text(gap: "Gap") -> dict[str, object]:
    from partition_gate_dagster.reporting.wording import totals

    return asdict(gap) | {
        "overdue": gap.delivery_deadline and ("yes" if gap.overdue else "no"),
        "reasons": " ".join(gap.reasons),
        "totals": totals(gap.declared_totals, gap.observed_totals),
    }


def _inert(value: object) -> object:
    """Keep a spreadsheet from reading a name as a formula, and a terminal from reading it as a control code."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def register(app: typer.Typer) -> None:
    for command in (missing, recover):
        app.command()(command)
