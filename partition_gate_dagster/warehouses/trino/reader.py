"""Reads a feed's inputs, as they are now or as a run has pinned them."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.ledger.database import WarehouseError
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.templates import Sql, identifier
from partition_gate_dagster.warehouses.columns import refuse_missing
from partition_gate_dagster.warehouses.controls import Controls, inspect_controls
from partition_gate_dagster.warehouses.trino.cluster import NOT_FOUND, Cluster, TrinoError
from partition_gate_dagster.warehouses.trino.control_tables import postgres_types
from partition_gate_dagster.warehouses.trino.landing import Landing, in_the_feeds_zone, inspect_landing, row_hash
from partition_gate_dagster.warehouses.trino.partitions import among_batches, key_of
from partition_gate_dagster.warehouses.trino.scratch import Scratch
from partition_gate_dagster.warehouses.trino.sql_text import render

PARTITION = {"batch_id": "text", "tenant_id": "text", "business_date": "date"}
_LANDED = PARTITION | {"row_count": "bigint", "fingerprint": "numeric", "has_uncovered_value": "boolean"}
_CENSUS = PARTITION | {
    "fingerprint": "numeric",
    "totals": "numeric[]",
    "newest_loaded_at": "timestamptz",
    **dict.fromkeys(
        ("observed_row_count", "future_rows", "rows_without_load_time", "rows_without_key", "repeated_rows"), "bigint"
    ),
}


class TrinoInputs:
    """See `Inputs`."""

    def __init__(self, cluster: Cluster, feed: Feed, scratch: Scratch) -> None:
        self._cluster, self._db, self._feed, self._scratch = cluster, cluster.db, feed, scratch
        # How each table is read while it is pinned; and the copies of those that have no snapshots, such as views.
        self._pinned: dict[Node, Sql] = {}
        self._copied: dict[Node, Sql] = {}
        self._columns: dict[Sql, list[Column]] = {}
        self._census_table: Sql | None = None
        self._surveyed: dict[tuple[int | None, Sql], list[list[Any]]] = {}

    @cached_property
    def landing(self) -> Landing:
        node = self._feed.landing
        columns = self._columns_of(node)
        if not self._pinned:
            self._snapshot_of(node)
        return inspect_landing(self._cluster, self._feed, self._table(node), columns)

    @property
    def columns(self) -> list[Column]:
        return self.landing.columns

    @property
    def rows(self) -> Sql:
        """The landing rows, as a relation."""
        return in_the_feeds_zone(self._table(self._feed.landing), self.columns, self._feed)

    def also_pin(self, relations: Collection[Sql]) -> None:
        """Each query reads a whole snapshot of any other table, so none can look emptier than it was."""

    @property
    def is_repeatable(self) -> bool:
        return True

    @contextmanager
    def pin(self, siblings: Sequence[Self]) -> Iterator[str]:
        """No snapshot spans tables. A producer's word follows its rows, so pinned first it is never ahead of them."""
        names, before = [], self.columns
        try:
            for node in reversed([self._feed.landing, *self._feed.controls]):
                snapshot = self._snapshot_of(node)
                if snapshot is None:
                    self._copied[node] = self._copy(node, None)
                    continue
                self._pinned[node] = render("as_of", table=node.relation, snapshot=snapshot)
                names.append(f"{node.label}@{snapshot or 'empty'}")
            # A snapshot has the columns of its own time.
            if self._columns_of(self._feed.landing) != before:
                del self.landing
            yield ", ".join(reversed(names))
        finally:
            self._pinned, self._copied = {}, {}

    def reading(self, *, landing: bool = True) -> AbstractContextManager[None]:
        return self._db.snapshot([], self._feed.settings.timezone)

    def declared(self, batch_ids: Collection[str] | None = None) -> Sql:
        return self.controls(self._feed.manifest, batch_ids).declared(batch_ids)

    def completed(self, batch_ids: Collection[str] | None = None) -> Sql:
        return self.controls(self._feed.completions, batch_ids).completed(batch_ids)

    def controls(self, wanted: Node | None = None, batch_ids: Collection[str] | None = None) -> Controls:
        """Both tables' columns, with at least those batches' rows in the one that is wanted."""

        def copied(node: Node) -> Node:
            return replace(
                node, relation=self._copied.get(node) or self._copy(node, batch_ids if node == wanted else ())
            )

        feed = self._feed
        copies = replace(
            feed, manifest=copied(feed.manifest), completions=feed.completions and copied(feed.completions)
        )
        return inspect_controls(self._db, copies)

    def landed(self, batch_ids: Collection[str] | None = None, covered: Sequence[Column] | None = None) -> Sql:
        hashed = {column.name for column in covered or self.columns}
        query = render(
            "landed",
            placing=self.landing.placing,
            rows=self.rows,
            scope=self._kept() if batch_ids is None else self.scope(batch_ids),
            row_hash=row_hash(covered) if covered else None,
            uncovered=[column.name for column in self.columns if column.name not in hashed],
        )
        return Sql(f"table {self._cluster.to_ledger(query if batch_ids is None or batch_ids else None, _LANDED)}")

    def landed_batches(self) -> list[str | None]:
        return [batch_id for batch_id, has_landed, _ in self._batches() if has_landed]

    def newest_loads(self, batch_ids: Collection[str] | None = None) -> dict[str, datetime | None]:
        wanted = None if batch_ids is None else set(batch_ids)
        return {
            batch_id: newest
            for batch_id, _, newest in self._batches()
            if batch_id is not None and (wanted is None or batch_id in wanted)
        }

    def can_read(self, batch_ids: Collection[str]) -> bool:
        try:
            query = render("read_through", landing=self.landing, rows=self.rows, scope=self.scope(batch_ids))
            self._cluster.to_ledger(query, PARTITION | {"loaded_at": "timestamptz", "totals": "text"})
            with self.reading():
                queries = {"declared": self.declared(batch_ids), "completed": self.completed(batch_ids)}
                self._db.execute("warehouses/trino/read_controls_through", **queries)
        except WarehouseError as error:
            return not error.is_bad_value
        return True

    def hidden_rows(self) -> list[str]:
        """Trino does not tell a reader of the filters that its access control applies."""
        return []

    def scope(self, batch_ids: Collection[str], but: Collection[BatchPartition] = ()) -> Sql:
        scope = f"{self.landing.among(batch_ids)} and {self._kept()}"
        if but:
            scope += f" and not ({self.landing.placing.is_among(self._scratch.listed([key_of(one)] for one in but))})"
        return Sql(scope)

    @property
    def loaded_at(self) -> Sql:
        return Sql(f"cast({self.landing.loaded_at} as timestamp(6) with time zone)")

    def for_dbt(self, *, census_of: str | None = None) -> dict[str, Any]:
        told: dict[str, Any] = {
            "pin": render("set time zone {{ zone }}", zone=self._feed.settings.timezone).text,
            "relation": self.rows.text,
            "as_of": self._table(self._feed.landing).text,
        }
        if census_of:
            told["create_census"] = f"create table {self._census_table}"
            told["columns"] = [{"name": column.name, "base_type": column.base_type} for column in self.columns]
        return told

    @contextmanager
    def census(self, gate_run_id: str) -> Iterator[Callable[[], Sql]]:
        self._census_table = table = self._scratch.new_name()
        yield lambda: Sql(f"table {self._cluster.to_ledger(render('read_census', table=table), _CENSUS)}")

    def _batches(self) -> list[list[Any]]:
        """Scan the landing table once for each of its snapshots."""
        query = render("landed_batches", landing=self.landing, rows=self.rows, not_erased=self._not_erased())
        state = (self._snapshot_of(self._feed.landing), query)
        if state not in self._surveyed:
            self._surveyed = {state: self._cluster.rows("{{ query }}", query=query)}
        return self._surveyed[state]

    def _kept(self) -> Sql:
        kept, deleted = self._not_erased(), self.landing.deleted
        return Sql(f"{kept} and not coalesce(cast({deleted} as boolean), false)") if deleted else kept

    def _not_erased(self) -> Sql:
        """The condition that leaves erased tenants out. It holds their digests, so no name gets into a bundle's SQL."""
        db = self._db
        if not db.value("ledger/relation_exists", relation=f"{db.ledger}.erasure"):
            return Sql("true")
        erased = db.column("select tenant_id from {{ ledger }}.erasure where feed = {{ feed }}", feed=self._feed.name)
        digests = {hashlib.sha256(tenant.encode()).hexdigest().upper() for tenant in erased}
        return render("not_erased", tenant=self.landing.placing.tenant, digests=digests) if digests else Sql("true")

    def _table(self, node: Node) -> Sql:
        return self._pinned.get(node, node.relation)

    def _columns_of(self, node: Node) -> list[Column]:
        table = self._table(node)
        if table not in self._columns:
            columns = self._cluster.columns_of(table)
            if columns is None:
                refuse_missing(self._feed, node, self._cluster.output.address)
            self._columns[table] = columns
        return self._columns[table]

    def _snapshot_of(self, node: Node) -> int | None:
        """Return 0 for an Iceberg table that has never been written to, and None for any other control table."""
        references = identifier(node.database, node.schema, f"{node.identifier}$refs")
        try:
            return self._cluster.value("select snapshot_id from {{ refs }} where name = 'main'", refs=references) or 0
        except TrinoError as error:
            if error.code not in (*NOT_FOUND, "NOT_SUPPORTED"):
                raise
        if node == self._feed.landing:
            raise UsageError(
                f"{node.label} is not an Iceberg table, so it has no snapshot that the gate could judge and publish. "
                "Gate the table beneath it: `tenant`, `business_date` and `batch` can be expressions."
            )
        return None

    def _copy(self, node: Node, batch_ids: Collection[str] | None) -> Sql:
        types = postgres_types(self._columns_of(node))
        if batch_ids is not None and not batch_ids:
            return self._cluster.to_ledger(None, types)
        query, batch = (
            f"select * from {self._table(node)}",
            "batch_id" if self._feed.settings.batch else "business_date",
        )
        narrows = ("text", "integer", "bigint", "date") if self._feed.settings.batch else ("date",)
        if batch_ids and types.get(batch) in narrows:
            query += f" where {among_batches(Sql(batch), types[batch], batch_ids)} or {batch} is null"
        return self._cluster.to_ledger(Sql(query), types)
