"""PostgreSQL, for `init --table` and `doctor`."""

from collections.abc import Iterator

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.onboarding import postgres_checks
from partition_gate_dagster.onboarding.checks import Check
from partition_gate_dagster.onboarding.columns import TableColumn
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql


class PostgresInspector:
    """See `Inspector`."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self.address = db.profile.address
        self.required_settings: dict[str, str] = {}

    def tables(self) -> list[tuple[str, str]]:
        return [(row["schema"], row["name"]) for row in self._db.rows("onboarding/list_tables.sql")]

    def columns(self, relation: Sql) -> list[TableColumn]:
        return [TableColumn(**row) for row in self._db.rows("onboarding/describe_columns.sql", relation=relation.text)]

    def unique_key(self, relation: Sql) -> list[str]:
        return self._db.value("onboarding/unique_key.sql", relation=relation.text) or []

    def cast(self, expression: str, type_name: str) -> str:
        return f"{expression}::{type_name}"

    def time_from_epoch(self, expression: str, units_per_second: int) -> str:
        divided = f" / {units_per_second}" if units_per_second > 1 else ""
        return f"to_timestamp({expression}::double precision{divided})"

    def checks(self, feed: Feed) -> Iterator[Check]:
        return postgres_checks.check_tables(self._db, feed)
