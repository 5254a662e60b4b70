"""Reads a feed's inputs, as they are now or as a run has pinned them."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.ledger.catalog import Column, relation_exists
from partition_gate_dagster.ledger.database import Row, WarehouseError
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.columns import refuse_missing
from partition_gate_dagster.warehouses.controls import Controls, inspect_controls
from partition_gate_dagster.warehouses.fingerprint import row_hash
from partition_gate_dagster.warehouses.remote.control_tables import ledger_types
from partition_gate_dagster.warehouses.remote.copies import PARTITION, Cached, Copy, fetch, select_copy
from partition_gate_dagster.warehouses.remote.engine import Engine, EngineError
from partition_gate_dagster.warehouses.remote.landing import Landing, inspect_landing
from partition_gate_dagster.warehouses.remote.partitions import among_batches, key_of
from partition_gate_dagster.warehouses.remote.scratch import Scratch

_LANDED = PARTITION | {"row_count": "bigint", "fingerprint": "numeric", "has_uncovered_value": "boolean"}
_BATCHES = {"batch_id": "text", "has_landed": "boolean", "newest_load": "timestamptz"}
_CENSUS = PARTITION | {
    "fingerprint": "numeric",
    "totals": "numeric[]",
    "newest_loaded_at": "timestamptz",
    **dict.fromkeys(
        ("observed_row_count", "future_rows", "rows_without_load_time", "rows_without_key", "repeated_rows"), "bigint"
    ),
}


class RemoteInputs:
    """See `Inputs`."""

    is_repeatable = True

    def __init__(self, engine: Engine, feed: Feed, scratch: Scratch) -> None:
        self._engine, self._db, self._feed, self._scratch = engine, engine.db, feed, scratch
        # The snapshot at which each table is read, under a pin or inside `reading`.
        self._snapshots: dict[Node, int | None] = {}
        self._is_holding = False
        self._pinned_landing: Sql | None = None
        # Under a pin, the copies of the control tables that have no snapshots, such as views.
        self._copied: dict[Node, Copy] = {}
        self._columns: dict[Sql, list[Column]] = {}
        self._census_table: Sql | None = None

    @cached_property
    def landing(self) -> Landing:
        table = self._table
        columns = self._columns_of(self._feed.landing, table)
        self._landing_snapshot()
        return inspect_landing(self._engine, self._feed, table, columns)

    @property
    def columns(self) -> list[Column]:
        return self.landing.columns

    def rows(self, batch_ids: Collection[str] = ()) -> Sql:
        """Return the landing rows as a relation: at least those batches', or else all."""
        return self.landing.rows(self._table, batch_ids)

    def also_pin(self, relations: Collection[Sql]) -> None:
        """Each query reads a whole snapshot of any other table, so none can look emptier than it was."""

    @contextmanager
    def pin(self, siblings: Sequence[Self]) -> Iterator[str]:
        """No snapshot spans tables. The completions are pinned first, so that none refers to rows outside the pin."""
        feed, before = self._feed, self.columns
        try:
            with self._holding_snapshots():
                for node in reversed(feed.controls):
                    if self._snapshot_of(node) is None:
                        self._copied[node] = self._copy(node, None)
                self._pinned_landing = self._as_of(feed.landing, self._landing_snapshot())
                # A snapshot has the columns of its own time.
                if self._columns_of(feed.landing, self._table) != before:
                    del self.landing
                pinned = [(node.label, at) for node, at in reversed(self._snapshots.items()) if at is not None]
                yield ", ".join(f"{label}@{snapshot or 'empty'}" for label, snapshot in pinned)
        finally:
            self._pinned_landing, self._copied = None, {}

    @contextmanager
    def reading(self, *, landing: bool = True) -> Iterator[None]:
        with self._holding_snapshots(), self._db.snapshot([], self._feed.settings.timezone):
            yield

    def declared(self, batch_ids: Collection[str] | None = None) -> Sql:
        return self.controls(self._feed.manifest, batch_ids).declared(batch_ids)

    def completed(self, batch_ids: Collection[str] | None = None) -> Sql:
        return self.controls(self._feed.completions, batch_ids).completed(batch_ids)

    def controls(self, wanted: Node | None = None, batch_ids: Collection[str] | None = None) -> Controls:
        """Return both tables' columns, with at least those batches' rows in the one that is wanted."""

        def copied(node: Node) -> Node:
            # If the whole of one table is wanted, the other's will be next, so both are cached now.
            is_cached = batch_ids is None and self._snapshot_of(node)
            copy = self._copied.get(node) or self._copy(node, batch_ids if node == wanted or is_cached else ())
            return replace(node, relation=(copy if node == wanted else Copy(copy.types)).load(self._db))

        feed = self._feed
        with self._holding_snapshots():
            completions = feed.completions and copied(feed.completions)
            return inspect_controls(self._db, replace(feed, manifest=copied(feed.manifest), completions=completions))

    def landed(self, batch_ids: Collection[str] | None = None, covered: Sequence[Column] | None = None) -> Sql:
        hashed = {column.name for column in covered or self.columns}
        query = self._engine.render(
            "landed.sql",
            placing=self.landing.placing,
            rows=self.rows(batch_ids or ()),
            scope=self._kept() if batch_ids is None else self.scope(batch_ids),
            row_hash=row_hash(covered, self._engine.adapter) if covered else None,
            uncovered=[column.name for column in self.columns if column.name not in hashed],
        )
        return select_copy(self._engine, query if batch_ids is None or batch_ids else None, _LANDED)

    def landed_batches(self) -> list[str | None]:
        return [row["batch_id"] for row in self._batches(None) if row["has_landed"]]

    def newest_loads(self, batch_ids: Collection[str] | None = None) -> dict[str, datetime | None]:
        found = self._batches(batch_ids) if batch_ids is None or batch_ids else []
        return {row["batch_id"]: row["newest_load"] for row in found if row["batch_id"] is not None}

    def can_read(self, batch_ids: Collection[str]) -> bool:
        try:
            values = {"landing": self.landing, "rows": self.rows(batch_ids), "scope": self.scope(batch_ids)}
            query = self._engine.render("read_through.sql", **values)
            select_copy(self._engine, query, PARTITION | {"loaded_at": "timestamptz", "totals": "text"})
            with self.reading():
                queries = {"declared": self.declared(batch_ids), "completed": self.completed(batch_ids)}
                self._db.execute("warehouses/remote/read_controls_through.sql", **queries)
        except WarehouseError as error:
            return not error.is_bad_value
        return True

    def hidden_rows(self) -> list[str]:
        """The warehouse does not tell a reader of the filters that its access control applies."""
        return []

    def scope(self, batch_ids: Collection[str], but: Collection[BatchPartition] = ()) -> Sql:
        scope = f"{self.landing.among(batch_ids)} and {self._kept()}"
        if but:
            listed = self._scratch.listed([key_of(one)] for one in but)
            scope += f" and not ({self._engine.render('is_listed.sql', key=self.landing.placing.key, listed=listed)})"
        return Sql(scope)

    @property
    def loaded_at(self) -> Sql:
        return Sql(f"cast({self.landing.loaded_at} as {self._engine.own_type('timestamp with time zone')})")

    def for_dbt(self, batch_ids: Collection[str], *, census_of: str | None = None) -> dict[str, Any]:
        context: dict[str, Any] = {
            "pin": self._engine.render("set time zone {{ zone }}", zone=self._feed.settings.timezone).text,
            "relation": self.rows(batch_ids).text,
            "as_of": self._table.text,
        }
        if census_of:
            context["create_census"] = f"create table {self._census_table}"
            context["columns"] = [{"name": column.name, "base_type": column.base_type} for column in self.columns]
        return context

    @contextmanager
    def census(self, gate_run_id: str) -> Iterator[Callable[[], Sql]]:
        self._census_table = table = self._scratch.new_name()
        yield lambda: select_copy(self._engine, self._engine.render("read_census.sql", table=table), _CENSUS)

    def _batches(self, batch_ids: Collection[str] | None) -> list[Row]:
        """Scan those batches, or the whole landing table, once for each of its snapshots."""

        def scan() -> Copy:
            among = Sql("true") if batch_ids is None else self.landing.among(batch_ids)
            values = {"landing": self.landing, "rows": self.rows(batch_ids or ()), "not_erased": self._not_erased()}
            return fetch(self._engine, self._engine.render("landed_batches.sql", **values, among=among), _BATCHES)

        if (snapshot := self._snapshot_of(self._feed.landing)) is None:
            copy = scan()
        else:
            depends_on = [snapshot, self._feed.loaded_at, self._erased(), sorted(batch_ids or ())]
            cached = self._cached("batches" if batch_ids is None else "some batches", depends_on)
            copy = cached.find() or cached.keep(scan())
        return self._db.rows("table {{ copy }}", copy=copy.load(self._db))

    def _copy(self, node: Node, batch_ids: Collection[str] | None) -> Copy:
        """Read at least those batches' lines of a control table, and those that name no batch."""
        engine, snapshot = self._engine, self._snapshot_of(node)

        def read() -> Copy:
            table = self._as_of(node, snapshot)
            columns = self._columns_of(node, table)
            # Only the warehouse can spell a batch id or a tenant as it does the landing table's.
            types = ledger_types(engine, columns)
            types |= dict.fromkeys(types.keys() & {"batch_id", "tenant_id"}, "text")
            if batch_ids is not None and not batch_ids:
                return Copy(types)
            values = {"names": list(types), "batch_time_type": self._batch_time_type(), "timezone": engine.timezone}
            query = f"select * from ({engine.render('control_lines.sql', table=table, **values)})"
            batch, narrows = ("batch_id", "text") if self._feed.settings.batch else ("business_date", "date")
            if batch_ids and types.get(batch) == narrows:
                query += f" where {among_batches(engine, Sql(batch), narrows, batch_ids)} or {batch} is null"
            return fetch(engine, Sql(query), types)

        # What a run judges is always read from the table itself.
        if not snapshot or self._pinned_landing:
            return read()
        cached = self._cached(node.unique_id, snapshot)
        return cached.find() or (cached.keep(read()) if batch_ids is None else read())

    def _batch_time_type(self) -> Sql | None:
        """Return the type of the landing table's batch id, if it is a timestamp. A producer need not see that table."""
        try:
            batch_type = self.landing.batch_type if self._feed.settings.batch else ""
        except (UsageError, EngineError) as error:
            if isinstance(error, EngineError) and error.cause != "denied":
                raise
            return None
        return Sql(batch_type) if batch_type.startswith("timestamp") else None

    def _cached(self, what: str, depends_on: object) -> Cached:
        return Cached(self._db, f"{self._feed.name}: {what}", [depends_on, self._feed.settings.as_json()])

    def _kept(self) -> Sql:
        kept, deleted = self._not_erased(), self.landing.deleted
        return Sql(f"{kept} and not coalesce(cast({deleted} as boolean), false)") if deleted else kept

    def _erased(self) -> list[str]:
        db = self._db
        if not relation_exists(db, Sql(f"{db.ledger}.erasure")):
            return []
        return sorted(
            db.column("select tenant_id from {{ ledger }}.erasure where feed = {{ feed }}", feed=self._feed.name)
        )

    def _not_erased(self) -> Sql:
        """The condition that leaves erased tenants out. It holds their digests, so no name gets into a bundle's SQL."""
        digests = {hashlib.sha256(tenant.encode()).hexdigest().upper() for tenant in self._erased()}
        if not digests:
            return Sql("true")
        return self._engine.render("not_erased.sql", tenant=self.landing.placing.tenant, digests=digests)

    @property
    def _table(self) -> Sql:
        return self._pinned_landing or self._feed.landing.relation

    def _as_of(self, node: Node, snapshot: int | None) -> Sql:
        return (
            node.relation
            if snapshot is None
            else self._engine.render("as_of.sql", table=node.relation, snapshot=snapshot)
        )

    def _columns_of(self, node: Node, table: Sql) -> list[Column]:
        if table not in self._columns:
            self._columns[table] = self._engine.columns_of(table) or refuse_missing(
                self._feed, node, self._engine.address
            )
        return self._columns[table]

    @contextmanager
    def _holding_snapshots(self) -> Iterator[None]:
        """Inside, each table's snapshot is looked up only once."""
        was_holding, self._is_holding = self._is_holding, True
        try:
            yield
        finally:
            if not was_holding:
                self._is_holding, self._snapshots = False, {}

    def _snapshot_of(self, node: Node) -> int | None:
        if not self._is_holding:
            return self._engine.snapshot_of(node)
        if node not in self._snapshots:
            self._snapshots[node] = self._engine.snapshot_of(node)
        return self._snapshots[node]

    def _landing_snapshot(self) -> int:
        if (snapshot := self._snapshot_of(self._feed.landing)) is None:
            raise UsageError(
                f"{self._feed.landing.label} has no snapshot that the gate could judge and publish: it is a view, or "
                "is not an Iceberg table. Gate the table beneath it: `tenant`, `business_date` and `batch` can be "
                "expressions."
            )
        return snapshot
