"""One client of a Trino cluster whose tables are Iceberg's."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import requests
from trino import exceptions

from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.ledger.database import PATIENCE_SECONDS, Database
from partition_gate_dagster.project.dbt import trino_connection
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.templates import Sql, identifier
from partition_gate_dagster.warehouses.remote.engine import Cause, Engine, EngineError
from partition_gate_dagster.warehouses.remote.landing import cannot_fingerprint
from partition_gate_dagster.warehouses.trino import sql_text

_LACKS = {
    "delivery": "Trino has no transaction over several tables, so it cannot publish them together or not at all. "
    "Remove the setting, and gate each feed alone.",
    "fallback": "it applies to the `_current` view, which reads the ledger, and Trino cannot. "
    "Remove the setting, and choose the batch from `_status`.",
    "key_scope": "Iceberg has no index, so each batch would search all of the published table for its keys. "
    "Remove the setting, and gate a table whose rows keep their batch.",
}
_CAUSES: dict[str, Cause] = {
    "TABLE_NOT_FOUND": "no table",
    "SCHEMA_NOT_FOUND": "no table",
    "COLUMN_NOT_FOUND": "no column",
    "INVALID_CAST_ARGUMENT": "bad value",
    "INVALID_FUNCTION_ARGUMENT": "bad value",
    "NUMERIC_VALUE_OUT_OF_RANGE": "bad value",
    "DIVISION_BY_ZERO": "bad value",
    "PERMISSION_DENIED": "denied",
    "COMPILER_ERROR": "too wide",
    "QUERY_EXCEEDED_COMPILER_LIMIT": "too wide",
}
_REMEDIES = {
    "ICEBERG_TOO_MANY_OPEN_PARTITIONS": " One batch has too many dates for one commit. Raise the catalog's "
    "iceberg.max-partitions-per-writer, or partition the published table by month(_gate_business_date).",
}
_INTEGERS = ("tinyint", "smallint", "integer", "bigint")
# PostgreSQL's name for each of Trino's types. Any other is text.
_IN_POSTGRES = {
    **{name: name for name in ("boolean", "smallint", "integer", "bigint", "real", "date", "uuid")},
    "tinyint": "smallint",
    "double": "double precision",
    "timestamp": "timestamp without time zone",
    "timestamp with time zone": "timestamp with time zone",
}
_IN_TRINO = {
    "text": "varchar",
    "text[]": "array(varchar)",
    "numeric": "decimal(38,9)",
    "timestamp with time zone": "timestamp(6) with time zone",
}


class Cluster(Engine):
    adapter = "trino"
    lacks = _LACKS
    # The default of iceberg.max-partitions-per-writer.
    most_dates = 100
    safe_columns = 200
    literal = staticmethod(sql_text.literal)

    def __init__(self, db: Database, timezone: str = "UTC") -> None:
        super().__init__(db, timezone)
        assert db.profile.trino
        self.output = db.profile.trino
        self.address, self.catalog = self.output.address, self.output.catalog

    @cached_property
    def _connection(self) -> Any:
        return trino_connection(self.output.settings, self.timezone)

    @contextmanager
    def running(self, statement: Sql) -> Iterator[Any]:
        try:
            yield self._connection.cursor().execute(statement)
        except exceptions.TrinoQueryError as error:
            said = re.sub(r"^line \d+:\d+: ", "", error.message.partition("\n")[0]).rstrip(".")
            name = error.error_name or ""
            cause = _CAUSES.get(name, "bad sql" if error.error_type == "USER_ERROR" else None)
            raise EngineError(f"Trino says: {said}.{_REMEDIES.get(name, '')}", name, cause) from None
        except (exceptions.Error, exceptions.HttpError, requests.RequestException) as error:
            profile = self.db.profile
            where = f"target `{profile.target}` in {profile.directory / 'profiles.yml'}"
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise EngineError(
                    f"The certificate of Trino at {self.address} is not trusted, or is for another host. "
                    f"Give the path of its authority's certificate as `cert` of {where}."
                ) from None
            raise EngineError(
                f"Cannot reach Trino as {self.address}: {str(error)[:300]}. Check the cluster, and {where}."
            ) from None

    def snapshot_of(self, node: Node) -> int | None:
        references = identifier(node.database, node.schema, f"{node.identifier}$refs")
        try:
            return self.value("select snapshot_id from {{ refs }} where name = 'main'", refs=references) or 0
        except EngineError as error:
            if error.cause != "no table" and error.code != "NOT_SUPPORTED":
                raise
            return None

    def end_merges(self, ticket: Sql) -> None:
        """A query outlives its client, and its tasks outlive the query: one of them may be committing."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while at_work := self.rows("merges_at_work.sql", ticket=ticket.text):
            if time.monotonic() > deadline:
                raise GateError(
                    f"Trino's query {at_work[0][0]} of an earlier gate will not end. End it, and run again."
                )
            for (query_id,) in at_work:
                # It may have ended already, or not be ours to end.
                with suppress(EngineError):
                    self.rows("call system.runtime.kill_query({{ id }}, 'Its gate has stopped')", id=query_id)
            time.sleep(0.5)

    def comment_of(self, node: Node) -> str:
        try:
            return str(self.value("show create table {{ table }}", table=node.relation))
        except EngineError as error:
            if error.code != "NOT_SUPPORTED":
                raise
            raise UsageError(
                f"{node.label} is a view of unjudged rows, as an ungated target leaves it. "
                f"Run `dbt run --select {node.name}` in this target, which makes it an empty table."
            ) from None

    def ledger_type(self, column: Column) -> str | None:
        if column.type.startswith(("array", "map", "row", "varbinary", "json", "variant")):
            return None
        if column.base_type == "decimal":
            return column.type.replace("decimal", "numeric")
        return _IN_POSTGRES.get(column.base_type, "text")

    def own_type(self, ledger_type: str) -> Sql:
        return Sql(_IN_TRINO.get(ledger_type, ledger_type))

    def widens(self, old_type: str, new_type: str) -> bool:
        """Iceberg also lets a real become a double, but the two hash differently."""
        old, new = (re.fullmatch(r"decimal\((\d+),(\d+)\)", name) for name in (old_type, new_type))
        if old and new:
            return int(new[1]) > int(old[1]) and new[2] == old[2]
        return (old_type, new_type) == ("integer", "bigint")

    def require_exact(self, feed: Feed, columns: Sequence[Column], totals: Mapping[str, Column]) -> None:
        # Trino accepts the hash of these, and then fails on the first value that is an object or an array.
        for column in columns:
            if column.type in ("variant", "json"):
                raise UsageError(cannot_fingerprint(feed, column, f"A {column.type} value has no one form as text."))
        for name, total in totals.items():
            if total.base_type not in (*_INTEGERS, "decimal"):
                raise UsageError(
                    f"{feed.file}, feed `{feed.name}`, partition_gate.totals.{name}: `{feed.settings.totals[name]}` "
                    f"is a {total.type}, which Trino cannot sum exactly. Cast it to a decimal."
                )
