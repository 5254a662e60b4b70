"""A Trino cluster, as the warehouse."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.ledger.database import Database, Row
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.interface import FeedTables, Role
from partition_gate_dagster.warehouses.trino import control_tables
from partition_gate_dagster.warehouses.trino.cluster import Cluster
from partition_gate_dagster.warehouses.trino.partitions import PUBLISHED, among_batches
from partition_gate_dagster.warehouses.trino.published_table import TrinoPublishedTable, holdings_of
from partition_gate_dagster.warehouses.trino.reader import TrinoInputs
from partition_gate_dagster.warehouses.trino.scratch import Scratch


class TrinoWarehouse:
    """See `Warehouse`."""

    def __init__(self, db: Database) -> None:
        self._db, self._cluster = db, Cluster(db)

    def tables_of(self, feed: Feed) -> FeedTables:
        self._refuse_what_cannot_be_given(feed)
        cluster = Cluster(self._db, feed.settings.timezone)
        scratch = Scratch(cluster, feed, "gating", feed.published)
        inputs = TrinoInputs(cluster, feed, scratch)
        return FeedTables(feed, inputs, TrinoPublishedTable(cluster, feed, inputs, scratch))

    def columns_of(self, relation: Sql) -> list[Column] | None:
        return self._cluster.columns_of(relation)

    def make_room_for(self, nodes: Collection[Node]) -> None:
        """dbt creates each schema with the first model that it builds there."""

    def rows(self, query: Sql) -> list[Row]:
        names = [column.name for column in self._cluster.describe(query)]
        return [dict(zip(names, row, strict=True)) for row in self._cluster.rows("{{ query }}", query=query)]

    def view_holds(self, view: Sql, code: Sql, timezone: str) -> bool:
        """dbt replaces a view here in one step, and drops nothing that depends on it, so it can always be built."""
        return False

    @contextmanager
    def reading_published(
        self, relation: Sql, batch_ids: Collection[str], covered: Sequence[Column], timezone: str
    ) -> Iterator[Sql]:
        scope = among_batches(PUBLISHED.batch, "varchar", batch_ids)
        with self._db.snapshot([], timezone):
            yield holdings_of(self._cluster, relation, self.columns_of(relation), covered, scope)

    def creating(self, node: Node) -> AbstractContextManager[Sql]:
        return control_tables.creating(self._cluster, node)

    def adding_to(self, feed: Feed, role: Role) -> AbstractContextManager[Feed]:
        return control_tables.adding_to(Cluster(self._db, feed.settings.timezone), feed, role)

    def _refuse_what_cannot_be_given(self, feed: Feed) -> None:
        where, catalog = f"{feed.file}, feed `{feed.name}`", self._cluster.output.catalog
        if feed.settings.delivery:
            raise UsageError(
                f"{where}, partition_gate.delivery: Trino has no transaction over several tables, so it cannot publish "
                "them together or not at all. Remove the setting, and gate each feed alone."
            )
        if feed.settings.fallback:
            raise UsageError(
                f"{where}, partition_gate.fallback: it applies to the `_current` view, which reads the ledger, and "
                "Trino cannot. Remove the setting, and choose the batch from `_status`."
            )
        if feed.settings.key_scope == "feed":
            raise UsageError(
                f"{where}, partition_gate.key_scope: Iceberg has no index, so each batch would search all of the "
                "published table for its keys. Remove the setting, and gate a table whose rows keep their batch."
            )
        if feed.published.database.lower() != catalog.lower():
            raise UsageError(
                f"{where}: {feed.published.name} is configured for catalog `{feed.published.database}`, but the ledger "
                f"is that of `{catalog}`. Remove its `database`, or use a target with that catalog."
            )
