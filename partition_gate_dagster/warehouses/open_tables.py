"""Chooses the warehouse that holds a project's tables."""

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.warehouses.interface import FeedTables, Warehouse
from partition_gate_dagster.warehouses.postgres.warehouse import PostgresWarehouse


def warehouse_of(db: Database) -> Warehouse:
    """`db` is the ledger's session."""
    if db.profile.trino is None:
        return PostgresWarehouse(db)
    # Trino's client comes with an extra.
    from partition_gate_dagster.warehouses.trino.warehouse import TrinoWarehouse

    return TrinoWarehouse(db)


def tables_of(db: Database, feed: Feed) -> FeedTables:
    """No table is looked at until it is needed."""
    return warehouse_of(db).tables_of(feed)
