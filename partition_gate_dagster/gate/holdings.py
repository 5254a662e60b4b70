"""Reads what the planner needs: a run's census, and what is published now."""

from collections.abc import Collection

from partition_gate_dagster.gate.plan import EMPTY, Contents, Entry
from partition_gate_dagster.gate.planner import Holding, Judged
from partition_gate_dagster.ledger.batch_partition import WITH_DATE_AS_TEXT, BatchPartition
from partition_gate_dagster.ledger.database import Database, Row
from partition_gate_dagster.warehouses.interface import FeedTables


def judged_partitions(
    db: Database, gate_run_id: str, batch_ids: Collection[str], followed: Collection[str]
) -> list[Judged]:
    return [
        Judged(
            BatchPartition.of(row),
            row["declared"],
            contents_of(row),
            row["freshness"],
            row["manifest_created_at"],
            row["standing"],
        )
        for row in db.stream(
            "gate/judged_partitions.sql", gate_run_id=gate_run_id, batch_ids=batch_ids, followed=followed
        )
    ]


def holdings_around(db: Database, tables: FeedTables, gate_run_id: str, batch_ids: Collection[str]) -> list[Holding]:
    """Return what is published of these batches, and of other batches on the same tenants and dates."""
    feed = tables.feed
    values = {"feed": feed.name, "gate_run_id": gate_run_id, "batch_ids": batch_ids, "settings": feed.settings}
    standing = [entry_of(row) for row in db.stream("gate/standing_partitions.sql", **values)]
    if not standing:
        return []
    in_table = contents_in_table(db, tables, [entry.partition for entry in standing])
    return [Holding(entry, in_table.get(entry.partition, EMPTY)) for entry in standing]


def contents_in_table(
    db: Database, tables: FeedTables, partitions: Collection[BatchPartition]
) -> dict[BatchPartition, Contents]:
    columns = tables.inputs.columns
    with db.snapshot([], tables.feed.settings.timezone):
        rows = db.stream(WITH_DATE_AS_TEXT, rows=tables.published.holdings(partitions, columns))
        return {BatchPartition.of(row): contents_of(row) for row in rows}


def contents_of(row: Row) -> Contents:
    return Contents(row["row_count"], row["fingerprint"])


def entry_of(row: Row) -> Entry:
    """Make an entry from a row of `published_partition`."""
    described = [row[name] for name in ("freshness", "manifest_revision", "manifest_created_at", "publication_id")]
    return Entry(BatchPartition.of(row), row["state"], contents_of(row), *described)
