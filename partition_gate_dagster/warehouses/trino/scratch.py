"""A feed's scratch tables, and the way in which a list of ours reaches Trino."""

import json
import secrets
from collections.abc import Iterable, Iterator, Sequence

from partition_gate_dagster.project.digests import digest
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.templates import Sql, identifier
from partition_gate_dagster.warehouses.trino.cluster import NOT_FOUND, Cluster, TrinoError
from partition_gate_dagster.warehouses.trino.sql_text import literal, render

# By default Trino refuses a statement of over a million characters, and one statement may hold two lists.
LONGEST_LIST = 300_000

Line = Sequence[str | None]


class Scratch:
    """Tables beside a node's, for one kind of work that is done under a lock."""

    def __init__(self, cluster: Cluster, feed: Feed, work: str, beside: Node) -> None:
        self._cluster, self._schema = cluster, (beside.database, beside.schema)
        self._prefix = f"_gate_{digest([cluster.db.ledger, feed.name, work])}_"
        self._was_used = False

    def new_name(self) -> Sql:
        self._was_used = True
        return self._named(self._prefix + secrets.token_hex(8))

    def listed(self, lines: Iterable[Line]) -> Sql:
        """Return the lines as a relation with one column, `line`, an array of text. Only a long list is stored."""
        parts = list(_in_parts(lines))
        return self._store(parts) if parts[1:] else Sql(f"({parts[0]})")

    def stored(self, lines: Iterable[Line]) -> Sql:
        """Like `listed`, but always a table."""
        return self._store(list(_in_parts(lines)))

    def drop_all(self) -> None:
        """Drop this command's tables and, with them, any that a killed one left."""
        if not self._was_used:
            return
        schema = identifier(*self._schema)
        try:
            names = self._cluster.rows("show tables from {{ schema }}", schema=schema)
        except TrinoError as error:
            if error.code not in NOT_FOUND:
                raise
            return
        # This fails if the lock was lost, and so before any table that its next holder has made is dropped.
        self._cluster.db.execute("select 1")
        for (name,) in names:
            if name.startswith(self._prefix):
                self._cluster.rows("drop table if exists {{ table }}", table=self._named(name))

    def _named(self, name: str) -> Sql:
        return identifier(*self._schema, name)

    def _store(self, parts: list[Sql]) -> Sql:
        table = self.new_name()
        self._cluster.rows("create table {{ table }} as {{ part }}", table=table, part=parts[0])
        for part in parts[1:]:
            self._cluster.rows("insert into {{ table }} {{ part }}", table=table, part=part)
        return table


def _in_parts(lines: Iterable[Line]) -> Iterator[Sql]:
    """One JSON text is planned at once, where each row of a `values` takes its own time."""
    part: list[str] = []
    length = 0
    for line in lines:
        if length > LONGEST_LIST:
            yield render("listed", lines=f"[{','.join(part)}]")
            part, length = [], 0
        part.append(json.dumps(line, ensure_ascii=False, separators=(",", ":")))
        length += len(literal(part[-1]))
    yield render("listed", lines=f"[{','.join(part)}]")
