"""Remembers which rows were withdrawn, and recognizes them in the landing table."""

from collections.abc import Collection
from dataclasses import asdict

from partition_gate_dagster.ledger.batch_partition import BatchPartition, as_table
from partition_gate_dagster.ledger.catalog import Column, as_now_named
from partition_gate_dagster.ledger.database import Database, Row
from partition_gate_dagster.warehouses.interface import FeedTables


def remember_rows(db: Database, tables: FeedTables, partitions: Collection[BatchPartition], *, published: bool) -> None:
    """Store a hash of each published row of the partitions, or of each landed one, before they are withdrawn.

    The load time is left out, so that loading the same rows again does not count as correcting them.
    """
    if tables.keys is None or not partitions:
        return
    feed, batch_ids = tables.feed, {partition.batch_id for partition in partitions}
    columns = tables.published.columns if published else tables.inputs.columns
    covered = [column for column in columns if column.name != feed.loaded_at and not (published and column.generated)]
    if not covered:
        return
    hashes = tables.keys.published_hashes if published else tables.keys.landed_hashes
    with db.snapshot([], feed.settings.timezone) if published else tables.inputs.reading():
        db.execute(
            "gate/remember_withdrawn_rows.sql",
            feed=feed.name,
            hashes=hashes(batch_ids, covered),
            landed=None if published else tables.inputs.landed(batch_ids, columns),
            listed=as_table(partitions),
            columns=[asdict(column) for column in covered],
        )


def find_withdrawn(db: Database, tables: FeedTables, batch_ids: list[str]) -> None:
    """Fill `gate_withdrawn` with the partitions in which all the withdrawn rows are still landed."""
    inputs, keys, values = tables.inputs, tables.keys, {"feed": tables.feed.name, "batch_ids": batch_ids}

    def covered(group: Row) -> list[Column] | None:
        return as_now_named([Column(**column) for column in group["columns"]], inputs.columns)

    groups = db.rows("gate/withdrawn_batches.sql", **values)
    with inputs.reading():
        by_fingerprint = [
            (group["ids"], inputs.landed(group["batch_ids"], covered(group))) for group in groups if not group["by_row"]
        ]
        by_row = [
            (group["ids"], keys.landed_hashes(group["batch_ids"], columns))
            for group in groups
            if keys and group["by_row"] and (columns := covered(group))
        ]
        db.execute("gate/find_withdrawn.sql", **values, by_fingerprint=by_fingerprint, by_row=by_row)
