"""Trino, for `init --table` and `doctor`. The tables are those of the target's catalog."""

import re
from collections.abc import Iterator

from trino.sqlalchemy.compiler import RESERVED_WORDS

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.onboarding import trino_checks
from partition_gate_dagster.onboarding.checks import Check
from partition_gate_dagster.onboarding.columns import TableColumn
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql, identifier
from partition_gate_dagster.warehouses.trino.cluster import Cluster


class TrinoInspector:
    """See `Inspector`."""

    def __init__(self, db: Database) -> None:
        self._db, self._cluster = db, Cluster(db)
        self.address = self._cluster.output.address
        self.required_settings = {"ledger_target": db.profile.ledger_target}

    def tables(self) -> list[tuple[str, str]]:
        listed = self._cluster.rows("select table_schema, table_name from information_schema.tables")
        return [(schema, name) for schema, name in listed if schema != "information_schema"]

    def columns(self, relation: Sql) -> list[TableColumn]:
        return [TableColumn(one.name, _quoted(one.name), one.type) for one in self._cluster.columns_of(relation) or []]

    def unique_key(self, relation: Sql) -> list[str]:
        """Trino has no unique constraints."""
        return []

    def cast(self, expression: str, type_name: str) -> str:
        return f"cast({expression} as {'varchar' if type_name == 'text' else type_name})"

    def time_from_epoch(self, expression: str, units_per_second: int) -> str:
        divided = f" / {units_per_second}" if units_per_second > 1 else ""
        return f"from_unixtime(cast({expression} as double){divided})"

    def checks(self, feed: Feed) -> Iterator[Check]:
        return trino_checks.check_tables(self._db, feed)


def _quoted(name: str) -> str:
    return name if re.fullmatch("[a-z_][a-z0-9_]*", name) and name not in RESERVED_WORDS else identifier(name)
