"""A feed's manifest and completions, as tables to write on a producer's behalf."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.ledger.catalog import columns_of
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.manifests.completions import UNVERSIONED, Completion
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.text import counted
from partition_gate_dagster.warehouses.open_tables import tables_of


def writable_columns(db: Database, feed: Feed, role: Literal["manifest", "completions"]) -> dict[str, str]:
    """Give the type of each of the table's columns."""
    node = feed.manifest if role == "manifest" else feed.completions
    where = f"{feed.file}, feed `{feed.name}`, partition_gate.{role}"
    if node is None:
        raise UsageError(f"{where} is null, so there is no table to write to.")
    if node.materialized:
        raise UsageError(f"{where}: `{node.name}` is built by dbt, so it cannot be written to. Name a source table.")
    columns = columns_of(db, node.relation)
    if columns is None:
        raise UsageError(f"{node.label} does not exist. Create it with `partition-gate init --create-control-tables`.")
    names = {column.name: column.type for column in columns}
    required = ["batch_id"] * (feed.settings.batch is not None) + ["tenant_id", "business_date"]
    required.append("expected_row_count" if role == "manifest" else "completed_at")
    if missing := [name for name in required if name not in names]:
        raise UsageError(f"The {role} table {node.label} lacks the column {', '.join(missing)}. Add it.")
    return names


def with_counts(db: Database, feed: Feed, ones: list[Completion], note: Callable[[str], None]) -> list[Completion]:
    """Give each completion its manifest's count. One that no manifest declares waits until one does."""
    counts = _declared_counts(db, feed, ones)
    known = [replace(one, declared_row_count=counts[one.key]) for one in ones if one.key in counts]
    if left := len(ones) - len(known):
        note(f"Left out {counted(left, 'partition')} that no manifest declares under this --batch and --revision.")
    return known


def note_other_revisions(db: Database, feed: Feed, completions: list[Completion], note: Callable[[str], None]) -> None:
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
    return {tuple(row.values())[:4]: row["row_count"] for row in db.rows("manifests/declared_counts", lines=declared)}
