"""One client of the cluster, which runs named SQL."""

import re
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import requests
from trino import exceptions

from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.project.dbt import trino_connection
from partition_gate_dagster.templates import Sql, identifier
from partition_gate_dagster.warehouses.trino.sql_text import render

NOT_FOUND = ("TABLE_NOT_FOUND", "SCHEMA_NOT_FOUND")
_BAD_VALUE = ("INVALID_CAST_ARGUMENT", "INVALID_FUNCTION_ARGUMENT", "NUMERIC_VALUE_OUT_OF_RANGE", "DIVISION_BY_ZERO")
_REMEDIES = {
    "ICEBERG_TOO_MANY_OPEN_PARTITIONS": (
        " Raise the catalog's iceberg.max-partitions-per-writer, or publish fewer dates at a time with --from and --to."
    ),
}


class TrinoError(WarehouseError):
    """Trino could not be reached, or refused a statement. `code` is Trino's name for the error."""

    def __init__(self, message: str, code: str | None = None, *, is_in_the_sql: bool = False) -> None:
        super().__init__(message, code)
        self.is_in_the_sql = is_in_the_sql

    @property
    def is_bad_value(self) -> bool:
        return self.code in _BAD_VALUE


class Cluster:
    """`db` is the ledger's session. Times that name no zone are read in `timezone`."""

    def __init__(self, db: Database, timezone: str = "UTC") -> None:
        assert db.profile.trino
        self.db, self.output, self._timezone = db, db.profile.trino, timezone

    def rows(self, name: str, /, **values: object) -> list[list[Any]]:
        with self._running(render(name, **values)) as cursor:
            return list(cursor.fetchall())

    def value(self, name: str, /, **values: object) -> Any:
        """Return the first column of the first row, or None if there is no row."""
        return next((row[0] for row in self.rows(name, **values)), None)

    def describe(self, query: Sql) -> list[Column]:
        """Return the columns that a query would give. No row is read."""
        with self._running(render("select * from ({{ query }}\n) limit 0", query=query)) as cursor:
            cursor.fetchall()
            return [Column(one[0], re.sub(r"(?<=\d), (?=\d)", ",", one[1])) for one in cursor.description]

    def columns_of(self, relation: Sql) -> list[Column] | None:
        try:
            return self.describe(Sql(f"select * from {relation}"))
        except TrinoError as error:
            if error.code not in NOT_FOUND:
                raise
            return None

    def to_ledger(self, query: Sql | None, types: Mapping[str, str]) -> Sql:
        """Copy these columns of a query's result into a temporary table of the ledger's session, and name it.

        They travel as text, and `types` are PostgreSQL's. With no query, the table is empty.
        """
        table = identifier("pg_temp", f"gate_{uuid.uuid4().hex}")
        columns = [(name, Sql(type_name)) for name, type_name in types.items()]
        self.db.execute("warehouses/trino/create_copy", table=table, columns=columns)
        if query is not None:
            with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as lines:
                with self._running(render("as_text", query=query, names=list(types))) as cursor:
                    lines.writelines(",".join(map(_csv_field, row)) + "\n" for row in iter(cursor.fetchone, None))
                lines.seek(0)
                self.db.copy("copy {{ table }} from stdin with (format csv); analyze {{ table }}", lines, table=table)
        return table

    @cached_property
    def _connection(self) -> Any:
        return trino_connection(self.output.settings, self._timezone)

    @contextmanager
    def _running(self, statement: Sql) -> Iterator[Any]:
        try:
            yield self._connection.cursor().execute(statement)
        except exceptions.TrinoQueryError as error:
            said = re.sub(r"^line \d+:\d+: ", "", error.message.partition("\n")[0]).rstrip(".")
            raise TrinoError(
                f"Trino says: {said}.{_REMEDIES.get(error.error_name or '', '')}",
                error.error_name,
                is_in_the_sql=error.error_type == "USER_ERROR" and error.error_name != "PERMISSION_DENIED",
            ) from None
        except (exceptions.Error, exceptions.HttpError, requests.RequestException) as error:
            profile = self.db.profile
            raise TrinoError(
                f"Cannot reach Trino as {self.output.address}: {str(error)[:300]}. "
                f"Check the cluster, and target `{profile.target}` in {profile.directory / 'profiles.yml'}."
            ) from None


def _csv_field(text: str | None) -> str:
    """Only a NULL goes without quotes, which is how COPY tells it from empty text."""
    return "" if text is None else '"' + text.replace('"', '""') + '"'
