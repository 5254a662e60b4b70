"""What `init --table` and `doctor` need from a warehouse, beyond what a gate run does."""

from collections.abc import Iterator
from typing import Protocol

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.onboarding.checks import Check
from partition_gate_dagster.onboarding.columns import TableColumn
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql


class Inspector(Protocol):
    @property
    def address(self) -> str:
        """Where the tables are, for a message."""

    @property
    def required_settings(self) -> dict[str, str]:
        """The settings that every feed needs on this warehouse."""

    def tables(self) -> list[tuple[str, str]]:
        """The schema and name of each table and view."""

    def columns(self, relation: Sql) -> list[TableColumn]: ...

    def unique_key(self, relation: Sql) -> list[str]:
        """The columns that the catalog declares to be unique, or none."""

    def cast(self, expression: str, type_name: str) -> str:
        """Write a cast to `date` or `text` as this warehouse's users would."""

    def time_from_epoch(self, expression: str, units_per_second: int) -> str:
        """Write the timestamp for a number, or its text, that counts from 1970."""

    def checks(self, feed: Feed) -> Iterator[Check]:
        """Check the feed's tables. Raises the gate's own error for one that it cannot use."""


def inspector_of(db: Database) -> Inspector:
    """`db` is the ledger's session. Each import is here because Trino's client comes with an extra."""
    if db.profile.adapter == "trino":
        from partition_gate_dagster.onboarding.trino_inspector import TrinoInspector

        return TrinoInspector(db)
    from partition_gate_dagster.onboarding.postgres_inspector import PostgresInspector

    return PostgresInspector(db)
