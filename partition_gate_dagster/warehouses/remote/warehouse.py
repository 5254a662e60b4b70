"""A warehouse outside the ledger's database, whichever engine reaches it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.ledger.database import Database, Row
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.interface import FeedTables, Role
from partition_gate_dagster.warehouses.remote import control_tables
from partition_gate_dagster.warehouses.remote.engine import Engine
from partition_gate_dagster.warehouses.remote.published_table import RemotePublishedTable, holdings_of
from partition_gate_dagster.warehouses.remote.reader import RemoteInputs
from partition_gate_dagster.warehouses.remote.scratch import Scratch


class RemoteWarehouse:
    """See `Warehouse`."""

    def __init__(self, db: Database, engine: type[Engine]) -> None:
        self._db, self._engine, self.lacks = db, engine(db), engine.lacks

    def tables_of(self, feed: Feed) -> FeedTables:
        engine = self._in_zone_of(feed)
        if feed.published.database.lower() != engine.catalog.lower():
            raise UsageError(
                f"{feed.file}, feed `{feed.name}`: {feed.published.name} is configured for catalog "
                f"`{feed.published.database}`, but the ledger is that of `{engine.catalog}`. "
                "Remove its `database`, or use a target with that catalog."
            )
        scratch = Scratch(engine, feed, "gating", feed.published)
        inputs = RemoteInputs(engine, feed, scratch)
        return FeedTables(feed, inputs, RemotePublishedTable(engine, feed, inputs, scratch))

    def columns_of(self, relation: Sql) -> list[Column] | None:
        return self._engine.columns_of(relation)

    def make_room_for(self, nodes: Collection[Node]) -> None:
        """dbt creates each schema with the first model that it builds there."""

    def rows(self, query: Sql) -> list[Row]:
        with self._engine.running(query) as cursor:
            rows = cursor.fetchall()
            return [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in rows]

    def view_holds(self, view: Sql, code: Sql, timezone: str) -> bool:
        """dbt replaces a view here in one step, and drops nothing that depends on it, so it can always be built."""
        return False

    @contextmanager
    def reading_published(
        self, relation: Sql, batch_ids: Collection[str], covered: Sequence[Column], timezone: str
    ) -> Iterator[Sql]:
        scope = self._engine.render("_gate_batch_id in ({{ batch_ids }})", batch_ids=set(batch_ids))
        with self._db.snapshot([], timezone):
            yield holdings_of(self._engine, relation, self.columns_of(relation), covered, scope)

    def creating(self, node: Node) -> AbstractContextManager[Sql]:
        return control_tables.creating(self._engine, node)

    def adding_to(self, feed: Feed, role: Role) -> AbstractContextManager[Feed]:
        return control_tables.adding_to(self._in_zone_of(feed), feed, role)

    def _in_zone_of(self, feed: Feed) -> Engine:
        return type(self._engine)(self._db, feed.settings.timezone)
