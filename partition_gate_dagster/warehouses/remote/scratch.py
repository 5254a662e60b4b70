"""A feed's scratch tables, and the way in which a list of ours reaches the warehouse."""

import json
import secrets
from collections.abc import Iterable, Iterator, Sequence

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.project.digests import digest
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.templates import Sql, identifier
from partition_gate_dagster.warehouses.remote.engine import Engine, EngineError

# Warehouses refuse a statement of over about a million characters, and one statement may hold two lists.
LONGEST_LIST = 300_000

Line = Sequence[str | None]


class CannotDropError(GateError):
    """The catalog refuses to drop a scratch table."""


class Scratch:
    """Tables beside a node's, for one kind of work that is done under a lock."""

    def __init__(self, engine: Engine, feed: Feed, work: str, beside: Node) -> None:
        self._engine, self._schema = engine, (beside.database, beside.schema)
        # Amazon S3 Tables takes only names that begin with a letter or a digit.
        self._prefix = f"gate_{digest([engine.db.ledger, feed.name, work])}_"
        self._was_used = False

    def new_name(self, ending: str | None = None) -> Sql:
        self._was_used = True
        return identifier(*self._schema, self._prefix + (ending or secrets.token_hex(8)))

    def listed(self, lines: Iterable[Line]) -> Sql:
        """Return the lines as a relation with one column, `line`, an array of text. Only a long list is stored."""
        parts = list(self._in_parts(lines))
        return self._store(parts) if parts[1:] else Sql(f"({parts[0]})")

    def stored(self, lines: Iterable[Line]) -> Sql:
        """Like `listed`, but always a table."""
        return self._store(list(self._in_parts(lines)))

    def drop_all(self) -> None:
        """Drop this command's tables, and any that an earlier one left behind."""
        if not self._was_used:
            return
        try:
            names = self._engine.rows("show tables from {{ schema }}", schema=identifier(*self._schema))
        except EngineError as error:
            if error.cause != "no table":
                raise
            return
        # This fails if the lock was lost, so no table that its next holder has made is dropped.
        self._engine.db.execute("select 1")
        # Earlier releases began the name with an underscore.
        for name in [name for (name,) in names if name.removeprefix("_").startswith(self._prefix)]:
            try:
                self._engine.rows("drop table if exists {{ table }}", table=identifier(*self._schema, name))
            except EngineError as error:
                raise CannotDropError(
                    f"The gate cannot drop its scratch table {self._schema[1]}.{name}, so such tables will pile up. "
                    f"{error} Let the gate's user drop tables there; on Polaris, set the catalog's property "
                    "polaris.config.drop-with-purge.enabled to true."
                ) from None

    def _store(self, parts: list[Sql]) -> Sql:
        table = self.new_name()
        self._engine.rows("create table {{ table }} as {{ part }}", table=table, part=parts[0])
        for part in parts[1:]:
            self._engine.rows("insert into {{ table }} {{ part }}", table=table, part=part)
        return table

    def _in_parts(self, lines: Iterable[Line]) -> Iterator[Sql]:
        """One JSON text is planned at once, where each row of a `values` takes its own time."""
        part: list[str] = []
        length = 0
        for line in lines:
            if length > LONGEST_LIST:
                yield self._engine.render("listed.sql", lines=f"[{','.join(part)}]")
                part, length = [], 0
            part.append(json.dumps(line, ensure_ascii=False, separators=(",", ":")))
            length += len(self._engine.literal(part[-1]))
        yield self._engine.render("listed.sql", lines=f"[{','.join(part)}]")
