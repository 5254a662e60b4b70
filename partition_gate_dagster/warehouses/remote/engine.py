"""What a warehouse outside the ledger's database must supply: this class, and the SQL files that it renders."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, ClassVar, Literal

from jinja2 import Environment

from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.templates import Sql, environment, is_file_name

Cause = Literal["no table", "no column", "bad value", "bad sql", "denied", "too wide"]
# The space in `decimal(10, 2)`, which the ledger stores without one.
_DIGITS = re.compile(r"(?<=\d), (?=\d)")


class EngineError(WarehouseError):
    """The warehouse could not be reached, or refused a statement. `code` is its own name for the error."""

    def __init__(self, message: str, code: str | None = None, cause: Cause | None = None) -> None:
        super().__init__(message, code)
        self.cause = cause

    @property
    def is_bad_value(self) -> bool:
        return self.cause == "bad value"

    @property
    def is_in_the_sql(self) -> bool:
        return self.cause in ("no table", "no column", "bad value", "bad sql")


class Engine(ABC):
    """One client of the warehouse. `db` is the ledger's session. Times that name no zone are read in `timezone`."""

    # dbt's name for it, which is also the name of its folder here and of its file in macros/census/.
    adapter: ClassVar[str]
    # The settings that it cannot honour, each with the reason and what to do.
    lacks: ClassVar[Mapping[str, str]]
    # How many business dates one commit can write, and how many columns it is sure to manage.
    most_dates: ClassVar[int]
    safe_columns: ClassVar[int]
    # Where it is, for messages; and the catalog whose ledger this is.
    address: str
    catalog: str

    def __init__(self, db: Database, timezone: str = "UTC") -> None:
        self.db, self.timezone = db, timezone

    @staticmethod
    @abstractmethod
    def literal(value: object) -> Sql:
        """Quote a value. A collection becomes a list for `in (...)`."""

    @abstractmethod
    def running(self, statement: Sql) -> AbstractContextManager[Any]:
        """Give a DB-API cursor on which the statement was executed. Every failure becomes an EngineError."""

    @abstractmethod
    def snapshot_of(self, node: Node) -> int | None:
        """Return the table's present version: 0 if it has none yet, and None if it has no versions, as a view."""

    @abstractmethod
    def end_merges(self, ticket: Sql) -> None:
        """Return only when no merge that reads this table can still commit."""

    @abstractmethod
    def comment_of(self, node: Node) -> str:
        """Return text that holds the published table's comment. Raises UsageError if it is a view."""

    @abstractmethod
    def ledger_type(self, column: Column) -> str | None:
        """Return PostgreSQL's type for a copy of a control table's column, or None for one that the gate ignores."""

    @abstractmethod
    def own_type(self, ledger_type: str) -> Sql:
        """Return the warehouse's name for one of PostgreSQL's types."""

    @abstractmethod
    def widens(self, old_type: str, new_type: str) -> bool:
        """Say whether a column can change from the one type to the other, and keep its values and their hashes."""

    @abstractmethod
    def require_exact(self, feed: Feed, columns: Sequence[Column], totals: Mapping[str, Column]) -> None:
        """Raise UsageError for a landing column that it cannot hash, or a total that it cannot sum exactly."""

    def render(self, name: str, /, **values: object) -> Sql:
        """Render the warehouse's file of that name. A line of standard SQL can be given in place of a name."""
        source = f"warehouses/{self.adapter}/{name}" if is_file_name(name) else name
        return Sql(_templates(self.literal).get_template(source).render(values).strip())

    def rows(self, name: str, /, **values: object) -> list[list[Any]]:
        with self.running(self.render(name, **values)) as cursor:
            return list(cursor.fetchall())

    def value(self, name: str, /, **values: object) -> Any:
        """Return the first column of the first row, or None if there is no row."""
        return next((row[0] for row in self.rows(name, **values)), None)

    def describe(self, query: Sql) -> list[Column]:
        """Return the columns that a query would give. No row is read."""
        with self.running(self.render("select * from ({{ query }}\n) limit 0", query=query)) as cursor:
            cursor.fetchall()
            return [Column(name, _DIGITS.sub(",", type_name)) for name, type_name, *_ in cursor.description]

    def columns_of(self, relation: Sql) -> list[Column] | None:
        try:
            return self.describe(Sql(f"select * from {relation}"))
        except EngineError as error:
            if error.cause != "no table":
                raise
            return None


@cache
def _templates(literal: Callable[[object], Sql]) -> Environment:
    return environment(literal)
