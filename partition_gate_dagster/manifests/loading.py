"""Writes a manifest into a feed's manifest table: all of it, or nothing."""

import csv
import tempfile
from dataclasses import dataclass
from typing import IO

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.database import Database, Row, WarehouseError
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.manifests.completions import UNVERSIONED
from partition_gate_dagster.manifests.control_tables import writable_columns
from partition_gate_dagster.manifests.manifest import Manifest
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.text import counted


@dataclass(frozen=True)
class Loaded:
    """One revision of one batch. `written` is false where the table already had exactly these lines."""

    batch_id: str
    manifest_revision: str
    partitions: int
    written: bool


def load_manifest(db: Database, feed: Feed, manifest: Manifest) -> list[Loaded]:
    table = feed.manifest
    present = writable_columns(db, feed, "manifest")
    stated = _stated_columns(feed, manifest, present)
    shape: dict[str, object] = {
        "table": table.relation,
        "present": present,
        "stated": stated,
        "batch": Sql("business_date::date" if feed.settings.batch is None else "batch_id"),
        "unversioned": UNVERSIONED,
    }
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as lines:
        csv.writer(lines).writerows(manifest.lines(*stated))
        lines.seek(0)
        # Two loads of one file must not both find that it is new.
        with advisory_lock(db, f"manifest {table.relation}"), db.transaction():
            _stage(db, feed, lines, shape)
            revisions = db.rows("manifests/compare_staged", **shape)
            if differing := next((row for row in revisions if row["differences"]), None):
                raise UsageError(_conflict(feed, differing, present))
            db.execute("manifests/insert_staged", **shape)
    return [Loaded(row["batch_id"], row["manifest_revision"], row["partitions"], row["is_new"]) for row in revisions]


def _stated_columns(feed: Feed, manifest: Manifest, present: list[str]) -> list[str]:
    stated = list(manifest.columns)
    if feed.settings.batch is None:
        stated = [name for name in stated if name != "batch_id"]
    elif "batch_id" not in stated:
        raise UsageError("The file names no batch. Give it with --batch, or its column with --column batch_id=NAME.")
    if absent := [name for name in stated if name not in present]:
        raise UsageError(
            f"{feed.manifest.label} has no column {absent[0]}, so that value would be lost. "
            f"Add the column, or leave the value out (from a file, with --column {absent[0]}=)."
        )
    return stated


def _stage(db: Database, feed: Feed, lines: IO[str], shape: dict[str, object]) -> None:
    db.execute("manifests/create_staged", timezone=feed.settings.timezone, **shape)
    try:
        db.copy("manifests/copy_staged", lines, **shape)
    except WarehouseError as error:
        if not (error.code or "").startswith("22"):
            raise
        raise UsageError(f"A value does not fit its column of {feed.manifest.label}. {error}") from None


def _conflict(feed: Feed, row: Row, present: list[str]) -> str:
    remedy = "Load it under a new --revision"
    if "manifest_revision" not in present:
        remedy = "Add a manifest_revision column, and load it under a new --revision"
    return (
        f"{feed.manifest.label} already has batch {row['batch_id']}, revision {row['manifest_revision']}, with other "
        f"content: {counted(row['differences'], 'partition')} would change, such as {row['example']}. "
        f"Nothing was loaded. {remedy}."
    )
