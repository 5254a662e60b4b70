"""Copies a query's result from the warehouse into the ledger's session, where the gate's own SQL can read it."""

import gzip
import io
import uuid
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.project.digests import digest
from partition_gate_dagster.templates import Sql, identifier
from partition_gate_dagster.version import __version__
from partition_gate_dagster.warehouses.remote.engine import Engine

PARTITION = {"batch_id": "text", "tenant_id": "text", "business_date": "date"}


class Copy(NamedTuple):
    """A result: PostgreSQL's type for each column, and the rows as compressed CSV."""

    types: Mapping[str, str]
    lines: bytes = b""

    def load(self, db: Database) -> Sql:
        """Put it in a temporary table, and return that table's name."""
        table = identifier("pg_temp", f"gate_{uuid.uuid4().hex}")
        columns = ", ".join(f"{identifier(name)} {type_name}" for name, type_name in self.types.items())
        db.execute("create table {{ table }} ({{ columns }})", table=table, columns=Sql(columns))
        if self.lines:
            with gzip.open(io.BytesIO(self.lines), "rt", encoding="utf-8", newline="") as lines:
                db.copy("copy {{ table }} from stdin with (format csv); analyze {{ table }}", lines, table=table)
        return table


def fetch(engine: Engine, query: Sql | None, types: Mapping[str, str]) -> Copy:
    """Read these columns of the query's result, as the warehouse spells them in text. With no query there is no row."""
    if query is None:
        return Copy(types)
    packed = io.BytesIO()
    with (
        gzip.open(packed, "wt", compresslevel=1, encoding="utf-8", newline="") as lines,
        engine.running(engine.render("as_text.sql", query=query, names=list(types))) as cursor,
    ):
        lines.writelines(",".join(map(_csv_field, row)) + "\n" for row in iter(cursor.fetchone, None))
    return Copy(types, packed.getvalue())


def select_copy(engine: Engine, query: Sql | None, types: Mapping[str, str]) -> Sql:
    """Return a `select` that gives the query's result in the ledger's session."""
    return Sql(f"table {fetch(engine, query, types).load(engine.db)}")


class Cached:
    """A copy that the ledger keeps for as long as `depends_on`, such as a snapshot's id, stays the same.

    It has its own connection, because `db` may be in a transaction. A role that may not use the cache finds it empty.
    """

    def __init__(self, db: Database, name: str, depends_on: object) -> None:
        self._profile, self._key = db.profile, {"name": name, "version": digest([__version__, depends_on])}

    def find(self) -> Copy | None:
        with suppress(WarehouseError), Database(self._profile) as db:
            for row in db.rows(
                "select types, lines from {{ ledger }}.cached_copy where name = {{ name }} and version = {{ version }}",
                **self._key,
            ):
                return Copy(row["types"], bytes(row["lines"]))
        return None

    def keep(self, copy: Copy) -> Copy:
        with suppress(WarehouseError), Database(self._profile) as db:
            db.execute("warehouses/remote/cache_copy.sql", **self._key, types=dict(copy.types), lines=copy.lines.hex())
        return copy


def _csv_field(text: str | None) -> str:
    """Only a NULL goes without quotes, which is how COPY tells it from empty text."""
    return "" if text is None else '"' + text.replace('"', '""') + '"'
