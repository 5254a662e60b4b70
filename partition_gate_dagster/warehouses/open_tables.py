"""Chooses the warehouse that holds a project's tables."""

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.warehouses.interface import FeedTables, Warehouse
from partition_gate_dagster.warehouses.postgres.warehouse import PostgresWarehouse
from partition_gate_dagster.warehouses.remote.warehouse import RemoteWarehouse


def warehouse_of(db: Database) -> Warehouse:
    """`db` is the ledger's session."""
    if db.profile.adapter == "trino":
        # Trino's client comes with an extra.
        from partition_gate_dagster.warehouses.trino.cluster import Cluster

        return RemoteWarehouse(db, Cluster)
    return PostgresWarehouse(db)


def tables_of(db: Database, feed: Feed) -> FeedTables:
    """Raises UsageError if the feed asks for what the warehouse lacks. No table is looked at until it is needed."""
    warehouse, settings = warehouse_of(db), feed.settings
    for name, reason in warehouse.lacks.items():
        if getattr(settings, name) != type(settings).model_fields[name].default:
            raise UsageError(f"{feed.file}, feed `{feed.name}`, partition_gate.{name}: {reason}")
    return warehouse.tables_of(feed)
