"""Reads a feed's inputs, as they are now or as a run has pinned them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from partition_gate_dagster.ledger.batch_partition import BatchPartition, as_table
from partition_gate_dagster.ledger.catalog import Column, columns_of, has_index
from partition_gate_dagster.ledger.database import PATIENCE_SECONDS, Database, Row, WarehouseError
from partition_gate_dagster.ledger.locks import lease
from partition_gate_dagster.project.digests import digest
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql, identifier, render
from partition_gate_dagster.warehouses.controls import Controls, inspect_controls
from partition_gate_dagster.warehouses.postgres.inputs import Landing, inspect_landing
from partition_gate_dagster.warehouses.postgres.pin import exported_snapshot


class PostgresInputs:
    """See `Inputs`."""

    def __init__(self, db: Database, feed: Feed) -> None:
        self._db, self._feed = db, feed
        self._controls = [node.relation for node in feed.controls]
        self.relations = [feed.landing.relation, *self._controls]
        self._snapshot: str | None = None
        # The other tables that the user's tests read, and those of them that the pin locks.
        self._tested: Collection[Sql] = ()
        self._tested_and_locked: list[Sql] = []
        self._has_policies = False
        # What `landed_batches` read on its way. The next `newest_loads` uses it once, to spare a second scan.
        self._loads_just_read: list[Row] | None = None

    @cached_property
    def landing(self) -> Landing:
        return inspect_landing(self._db, self._feed)

    @cached_property
    def controls(self) -> Controls:
        return inspect_controls(self._db, self._feed)

    @property
    def columns(self) -> list[Column]:
        return self.landing.columns

    def also_pin(self, relations: Collection[Sql]) -> None:
        self._tested = relations

    @property
    def is_repeatable(self) -> bool:
        return bool(self._db.value("warehouses/postgres/is_on_snapshot.sql", relation=self._feed.landing.relation.text))

    @contextmanager
    def pin(self, siblings: Sequence[Self]) -> Iterator[str]:
        pinned = [self, *siblings]
        own = [name for inputs in pinned for name in inputs.relations]
        tested = sorted({name for inputs in pinned for name in inputs._tested} - set(own))
        if tested:
            published = [inputs._feed.published.relation for inputs in pinned]
            tested = list(
                map(Sql, self._db.column("warehouses/postgres/pinnable.sql", relations=tested, published=published))
            )
        with exported_snapshot(self._db, own + tested) as snapshot:
            try:
                for inputs in pinned:
                    inputs._tested_and_locked = [name for name in own + tested if name in inputs._tested]
                    inputs._enter(snapshot)
                yield snapshot
            finally:
                for inputs in pinned:
                    inputs._snapshot = None

    def reading(self, *, landing: bool = True) -> AbstractContextManager[None]:
        if self._snapshot:
            return self._db.transaction("{{ entering }}", entering=self.entering(self.relations))
        # Looking at the landing table takes a transaction of its own, so it is done before this one.
        relations = [self.landing.relation, *self._controls] if landing else self._controls
        return self._db.snapshot(relations, self._feed.settings.timezone)

    def entering(self, relations: Sequence[Sql], *, for_dbt: bool = False, any_table: bool = False) -> Sql:
        """Return the statements that begin a transaction on the pin.

        Where the catalog shows no policy on the inputs, row security is turned off. A policy that a function would
        apply then raises an error, and hides no rows. `any_table` leaves it on, for statements that read other tables.
        """
        return render(
            "warehouses/postgres/enter_pin.sql",
            snapshot=self._snapshot,
            relations=relations,
            for_dbt=for_dbt,
            row_security=self._has_policies or any_table,
            timezone=self._feed.settings.timezone,
            patience=f"{PATIENCE_SECONDS}s",
            lease=f"{lease().total_seconds():.0f}s",
        )

    @property
    def is_pinned(self) -> bool:
        return self._snapshot is not None

    def declared(self, batch_ids: Collection[str] | None = None) -> Sql:
        return self.controls.declared(batch_ids)

    def completed(self, batch_ids: Collection[str] | None = None) -> Sql:
        return self.controls.completed(batch_ids)

    def landed(self, batch_ids: Collection[str] | None = None, covered: Sequence[Column] | None = None) -> Sql:
        return render("warehouses/postgres/landed_partitions.sql", landed=self.landing.landed(batch_ids, covered))

    def landed_batches(self) -> list[str | None]:
        # An index on the batch alone gives the ids cheaply, but not the load times.
        with_loads = self._has_load_index() or not self._has_batch_index()
        found = self._list_batches(None, with_loads=with_loads)
        self._loads_just_read = found if with_loads else None
        return [row["batch_id"] for row in found if row["has_landed"]]

    def newest_loads(self, batch_ids: Collection[str] | None = None) -> dict[str, datetime | None]:
        found, self._loads_just_read = self._loads_just_read, None
        if found is None:
            found = self._list_batches(batch_ids, with_loads=True)
        loads = {row["batch_id"]: row["newest_load"] for row in found if row["batch_id"] is not None}
        return loads if batch_ids is None else {batch_id: loads[batch_id] for batch_id in loads.keys() & set(batch_ids)}

    def can_read(self, batch_ids: Collection[str]) -> bool:
        queries = {
            "landed": self.landing.landed(batch_ids),
            "declared": self.declared(batch_ids),
            "completed": self.completed(batch_ids),
        }
        try:
            with self.reading():
                self._db.execute("warehouses/postgres/read_through.sql", **queries)
        except WarehouseError as error:
            return not error.is_bad_value
        return True

    def hidden_rows(self) -> list[str]:
        return [
            f"Row security on {label} can hide rows from role {reader}, so the gate cannot tell what is there. "
            f"Give that role BYPASSRLS, or run `create policy gate on {label} to {reader} using (true)` "
            "and keep restrictive policies off it."
            for label, reader, hides in map(dict.values, self._policies())
            if hides
        ]

    def scope(self, batch_ids: Collection[str], but: Collection[BatchPartition] = ()) -> Sql:
        scope = self.landing.scope(batch_ids)
        return Sql(f"{scope} and not {self.is_among(but)}") if but else scope

    def is_among(self, partitions: Collection[BatchPartition]) -> Sql:
        """Return the condition that a landing row is in one of the partitions."""
        landing = self.landing
        return self._db.render(
            "warehouses/postgres/is_among.sql",
            batch=landing.batch.sql,
            tenant=landing.tenant,
            business_date=landing.business_date,
            listed=as_table(partitions),
        )

    @property
    def loaded_at(self) -> Sql:
        return Sql(f"{self.landing.loaded_at}::timestamptz")

    def for_dbt(self, batch_ids: Collection[str], *, census_of: str | None = None) -> dict[str, Any]:
        if census_of is None:
            relations = list(dict.fromkeys([*self.relations, *self._tested_and_locked]))
            return {
                "pin": self.entering(relations, for_dbt=True, any_table=True).text,
                "check_pin": render("warehouses/postgres/check_pin.sql", snapshot=self._snapshot).text,
            }
        return {
            "pin": self.entering(self.relations, for_dbt=True).text,
            "create_census": f"create unlogged table {self._census_table(census_of)}",
            "columns": [asdict(column) | {"base_type": column.base_type} for column in self.columns],
        }

    @contextmanager
    def census(self, gate_run_id: str) -> Iterator[Callable[[], Sql]]:
        try:
            yield lambda: Sql(f"table {self._census_table(gate_run_id)}")
        finally:
            # Also those that a killed run left. One that cannot be dropped now is dropped by the next run.
            with suppress(WarehouseError):
                schema = self._feed.census.schema
                for name in self._db.column(
                    "select tablename from pg_tables"
                    " where schemaname = {{ schema }} and starts_with(tablename, {{ prefix }})",
                    schema=schema,
                    prefix=self._prefix,
                ):
                    self._db.execute("drop table {{ table }}", table=identifier(schema, name))

    @property
    def _prefix(self) -> str:
        return f"_gate_census_{digest([self._db.ledger, self._feed.name])}_"

    def _census_table(self, gate_run_id: str) -> Sql:
        return identifier(self._feed.census.schema, self._prefix + gate_run_id)

    def _has_batch_index(self) -> bool:
        return has_index(self._db, self.landing.relation, [self.landing.batch.column])

    def _has_load_index(self) -> bool:
        return has_index(self._db, self.landing.relation, [self.landing.batch.column, self.landing.loaded_at_column])

    def _list_batches(self, batch_ids: Collection[str] | None, *, with_loads: bool) -> list[Row]:
        """A batch with a load time or `deleted` flag that cannot be read counts as landed, with no load time."""
        try:
            return self._query_batches(batch_ids, with_loads=with_loads, not_deleted=self.landing.not_deleted)
        except WarehouseError as error:
            if not error.is_bad_value:
                raise
        if batch_ids is None:
            found = self._query_batches(None, with_loads=False, not_deleted=None)
            named = [row["batch_id"] for row in found if row["batch_id"] is not None]
            return [row for row in found if row["batch_id"] is None] + self._list_batches(named, with_loads=with_loads)
        if len(batch_ids) <= 1:
            return [{"batch_id": batch_id, "newest_load": None, "has_landed": True} for batch_id in batch_ids]
        halves = sorted(batch_ids)[: len(batch_ids) // 2], sorted(batch_ids)[len(batch_ids) // 2 :]
        return [row for half in halves for row in self._list_batches(half, with_loads=with_loads)]

    def _query_batches(
        self, batch_ids: Collection[str] | None, *, with_loads: bool, not_deleted: Sql | None
    ) -> list[Row]:
        landing = self.landing
        indexed = self._has_load_index() if with_loads else self._has_batch_index()
        with self.reading():
            return self._db.rows(
                "warehouses/postgres/landed_batches.sql",
                landing=landing,
                indexed=indexed,
                batch_ids=batch_ids,
                scope=landing.scope_with_deleted(batch_ids),
                with_loads=with_loads,
                not_deleted=not_deleted,
            )

    def _enter(self, snapshot: str) -> None:
        """The tables cannot change under the pin, but may have since they were looked at."""
        self._snapshot, self._has_policies = snapshot, bool(self._policies())
        self._loads_just_read = None
        if columns_of(self._db, self.landing.relation) != self.columns:
            self.landing = inspect_landing(self._db, self._feed, self.reading)
        self.controls = inspect_controls(self._db, self._feed)

    def _policies(self) -> list[Row]:
        relations = [*self.relations, self._feed.published.relation]
        return self._db.rows("warehouses/postgres/row_security.sql", relations=relations)
