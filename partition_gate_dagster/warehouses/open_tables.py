"""Chooses the warehouse that holds a feed's tables."""

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.warehouses.interface import FeedTables
from partition_gate_dagster.warehouses.postgres.published_table import PostgresPublishedTable
from partition_gate_dagster.warehouses.postgres.reader import PostgresInputs


def tables_of(db: Database, feed: Feed) -> FeedTables:
    """`db` is the ledger's session. No table is looked at until it is needed."""
    inputs = PostgresInputs(db, feed)
    return FeedTables(feed, inputs, PostgresPublishedTable(db, feed, inputs))
