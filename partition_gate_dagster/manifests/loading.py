"""Writes a manifest into a feed's manifest table: all of it, or nothing."""

import csv
import tempfile
from collections.abc import Callable, Iterable
from typing import Any

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.database import Database, Row, WarehouseError
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.manifests.completions import UNVERSIONED
from partition_gate_dagster.manifests.control_tables import writable_columns
from partition_gate_dagster.manifests.manifest import Manifest
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql, identifier
from partition_gate_dagster.text import counted


def load_manifest(db: Database, feed: Feed, manifest: Manifest, add: bool, note: Callable[[str], None]) -> list[Row]:
    """Return a row for each revision of each batch, with the number of its `partitions` and of those `added`."""
    present = writable_columns(db, feed, "manifest")
    stated = _stated_columns(feed, manifest, present)
    # A column that the files leave out gets what its absence from the table would mean.
    defaults = {
        "batch_id": manifest.columns["business_date"],
        "allow_empty": [count == 0 for count in manifest.columns["expected_row_count"]],
        "manifest_revision": [UNVERSIONED] * len(manifest),
    }
    staged = {name: column for name, column in defaults.items() if name in present} | stated
    batch = "batch_id" if feed.settings.batch else "business_date"
    whole = [batch, "manifest_revision"] if "manifest_revision" in present else [batch]
    totals = {name: Sql(present[name]) for name in feed.settings.totals}
    content = (f"trim_scale({identifier(name)}::text::numeric)" if name in totals else name for name in stated)
    shape: dict[str, Any] = {
        "table": feed.manifest.relation,
        "staged": list(staged),
        "totals": totals,
        "undated": "manifest_created_at" in present.keys() - staged.keys(),
        "batch": Sql(batch + "::date" * (feed.settings.batch is None)),
        "whole": Sql(", ".join(whole)),
        "key": Sql(", ".join(dict.fromkeys([*whole, "tenant_id", "business_date"]))),
        "content": Sql(", ".join(content)),
    }
    # Two loads of one file must not both find that it is new.
    with advisory_lock(db, f"manifest {feed.manifest.relation}"), db.transaction():
        # A time that names no zone is in the feed's.
        db.execute("ledger/measuring_settings.sql", timezone=feed.settings.timezone)
        db.execute("manifests/create_staged.sql", **shape)
        _stage(db, feed, zip(*staged.values(), strict=True), totals)
        revisions = db.rows("manifests/compare_staged.sql", **shape)
        for row in revisions:
            _check(feed, row, add, note)
        db.execute("manifests/insert_staged.sql", **shape)
    return revisions


def _stated_columns(feed: Feed, manifest: Manifest, present: dict[str, str]) -> dict[str, list[Any]]:
    stated = {name: column for name, column in manifest.columns.items() if name != "batch_id" or feed.settings.batch}
    if feed.settings.batch is not None and "batch_id" not in stated:
        raise UsageError("The file names no batch. Give it with --batch, or its column with --column batch_id=NAME.")
    if lacking := [name for name in feed.settings.totals if name not in stated]:
        raise UsageError(f"The file has no control total {lacking[0]}. Name it with --column {lacking[0]}=NAME.")
    if absent := [name for name in stated if name not in present]:
        leave_out = f", or leave the value out (from a file, with --column {absent[0]}=)"
        raise UsageError(
            f"{feed.manifest.label} has no column {absent[0]}, so that value would be lost. "
            f"Add the column{' as numeric' if absent[0] in feed.settings.totals else leave_out}."
        )
    return stated


def _stage(db: Database, feed: Feed, rows: Iterable[tuple[Any, ...]], totals: dict[str, Sql]) -> None:
    unfit = f"A value does not fit its column of {feed.manifest.label}."
    try:
        with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as lines:
            csv.writer(lines).writerows(rows)
            lines.seek(0)
            db.copy("copy staged_manifest from stdin with (format csv)", lines)
        for name, kind in totals.items():
            if rounded := db.column(
                "select {{ total | identifier }} from staged_manifest"
                " where {{ total | identifier }} <> {{ total | identifier }}::{{ type }}::text::numeric limit 1",
                total=name,
                type=kind,
            ):
                raise UsageError(f"{unfit} {name} is {kind}, which would round {rounded[0]}. Make it numeric.")
    except WarehouseError as error:
        if not (error.code or "").startswith("22"):
            raise
        raise UsageError(f"{unfit} {error}") from None


def _check(feed: Feed, row: Row, add: bool, note: Callable[[str], None]) -> None:
    has = f"{feed.manifest.label} already has batch {row['batch_id']}"
    if row["added"] == row["partitions"] and not row["left_out"]:
        if add and row["most_partitions"]:
            raise UsageError(f"{has}, but not as revision {row['revision']}. Name the one to add to with --revision.")
        if row["partitions"] < row["most_partitions"]:
            note(f"{has} with more partitions. A revision stands in place of the others, so it must list them all.")
    elif differences := row["changed"] if add else row["changed"] + row["added"] + row["left_out"]:
        remedy = "To restate the batch, load all of its files under a new --revision."
        raise UsageError(
            f"{has}, revision {row['revision']}, with other content: {counted(differences, 'partition')} would "
            f"change, such as {row['example']}. Nothing was loaded. "
            + (remedy if row["changed"] else f"If this file is one part of the batch, give --add. {remedy}")
        )
