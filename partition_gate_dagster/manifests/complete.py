"""What `complete` does: writes completions into a feed's completions table on the producer's behalf."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.manifests.completions import UNVERSIONED, Completion, record
from partition_gate_dagster.manifests.control_tables import writable_columns
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.text import counted
from partition_gate_dagster.warehouses.open_tables import tables_of, warehouse_of

Note = Callable[[str], None]


@dataclass(frozen=True)
class Completed:
    table: str
    recorded: int
    already_recorded: int


def complete_partitions(
    db: Database, feed: Feed, completions: list[Completion], note: Note, *, from_markers: bool, manifest_counts: bool
) -> Completed:
    """Record those that the table lacks. With `manifest_counts`, each takes the count that its manifest declares."""
    if feed.settings.batch is None:
        completions = [replace(one, batch_id=one.business_date.isoformat()) for one in completions]
    with warehouse_of(db).adding_to(feed, "completions") as writable:
        present = writable_columns(db, writable, "completions")
        assert writable.completions
        table = writable.completions
        if "batch_id" in present and any(one.batch_id is None for one in completions):
            raise UsageError("Name the batch with --batch.")
        uncounted = from_markers or any(one.producer_complete and one.declared_row_count is None for one in completions)
        if manifest_counts:
            completions = _with_counts(db, feed, completions, note)
        elif "declared_row_count" in present and uncounted:
            remedy = "A marker has none: give --rows-from-manifest." if from_markers else "Give --rows."
            raise UsageError(f"{table.label} has a declared_row_count, so a completion needs a count. {remedy}")
        with db.transaction():
            db.execute("ledger/measuring_settings.sql", timezone=feed.settings.timezone)
            recorded = record(db.column, table.relation, present, completions)
        if "manifest_revision" in present:
            _note_other_revisions(db, feed, completions, note)
    return Completed(table.label, recorded, len(completions) - recorded)


def _with_counts(db: Database, feed: Feed, completions: list[Completion], note: Note) -> list[Completion]:
    """Give each completion its manifest's count, and leave out those that no manifest declares yet."""
    counts = _declared_counts(db, feed, completions)
    known = [replace(one, declared_row_count=counts[one.key]) for one in completions if one.key in counts]
    if left := len(completions) - len(known):
        note(f"Left out {counted(left, 'partition')} that no manifest declares under this --batch and --revision.")
    return known


def _note_other_revisions(db: Database, feed: Feed, completions: list[Completion], note: Note) -> None:
    """A completion may come before its manifest, so one for a revision that is not there is no error."""
    # A producer's role need not be able to read the manifest.
    with suppress(GateError):
        declared = {key[:2] for key in _declared_counts(db, feed, completions)}
        for batch, revision in dict.fromkeys(one.key[:2] for one in completions):
            revisions = {str(other) for its_batch, other in declared if its_batch == batch}
            if revisions - {UNVERSIONED} and revision not in revisions:
                note(
                    f"This is for revision {revision}, and does not count for the manifest of batch {batch}, "
                    f"which is {' or '.join(sorted(revisions))}. If it should, record it again with --revision."
                )


def _declared_counts(db: Database, feed: Feed, completions: list[Completion]) -> dict[tuple[Any, ...], int]:
    declared = tables_of(db, feed).inputs.declared({str(one.batch_id) for one in completions})
    return {
        tuple(row.values())[:4]: row["row_count"]
        for row in db.rows(
            "select batch_id, manifest_revision, tenant_id, business_date, expected_row_count as row_count"
            " from ({{ lines }}) as declared where expected_row_count is not null",
            lines=declared,
        )
    }
