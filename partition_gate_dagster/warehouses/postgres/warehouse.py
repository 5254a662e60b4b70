"""The ledger's own database, as the warehouse."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

from partition_gate_dagster.ledger.catalog import Column, columns_of
from partition_gate_dagster.ledger.database import Database, Row
from partition_gate_dagster.ledger.migrate import create_schema
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.templates import Sql, render
from partition_gate_dagster.warehouses.interface import FeedTables, Role
from partition_gate_dagster.warehouses.postgres.keys import PostgresKeys
from partition_gate_dagster.warehouses.postgres.published_table import PostgresPublishedTable, holdings_of
from partition_gate_dagster.warehouses.postgres.reader import PostgresInputs


class PostgresWarehouse:
    """See `Warehouse`."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self.lacks: Mapping[str, str] = {}

    def tables_of(self, feed: Feed) -> FeedTables:
        inputs = PostgresInputs(self._db, feed)
        return FeedTables(
            feed, inputs, PostgresPublishedTable(self._db, feed, inputs), PostgresKeys(self._db, feed, inputs)
        )

    def columns_of(self, relation: Sql) -> list[Column] | None:
        return columns_of(self._db, relation)

    def make_room_for(self, nodes: Collection[Node]) -> None:
        for schema in sorted({node.schema for node in nodes}):
            create_schema(self._db, schema)

    def rows(self, query: Sql) -> list[Row]:
        return self._db.rows("{{ query }}", query=query)

    def view_holds(self, view: Sql, code: Sql, timezone: str) -> bool:
        with self._db.snapshot([], timezone):
            return bool(self._db.value("warehouses/postgres/view_holds.sql", view=view.text, code=code))

    @contextmanager
    def reading_published(
        self, relation: Sql, batch_ids: Collection[str], covered: Sequence[Column], timezone: str
    ) -> Iterator[Sql]:
        scope = render("_gate_batch_id = any({{ batch_ids }}::text[])", batch_ids=batch_ids)
        holdings = holdings_of(relation, self.columns_of(relation), covered, scope)
        with self._db.snapshot([relation], timezone):
            yield holdings

    @contextmanager
    def creating(self, node: Node) -> Iterator[Sql]:
        self.make_room_for([node])
        yield node.relation

    def adding_to(self, feed: Feed, role: Role) -> AbstractContextManager[Feed]:
        return nullcontext(feed)
