"""The published table: what it holds, its columns, and the statements that change its rows."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Self

from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.ledger.batch_partition import BatchPartition, as_table
from partition_gate_dagster.ledger.catalog import Column, columns_of, kind_of, relation_exists
from partition_gate_dagster.ledger.column_types import widens
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.ledger.statement import Statement, execute_all
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql, render
from partition_gate_dagster.warehouses.columns import (
    GATE_COLUMNS,
    ColumnChanges,
    as_covered,
    column_or_expression,
)
from partition_gate_dagster.warehouses.fingerprint import row_hash
from partition_gate_dagster.warehouses.interface import PublishedTable
from partition_gate_dagster.warehouses.postgres import children, column_changes, consumer_views
from partition_gate_dagster.warehouses.postgres.reader import PostgresInputs

# A BRIN index finds a date only among rows that lie together, so a load of more dates than this is sorted.
_MOST_DATES_UNSORTED = 7


class PostgresPublishedTable(PublishedTable):
    def __init__(self, db: Database, feed: Feed, inputs: PostgresInputs) -> None:
        super().__init__(feed)
        self._db, self._inputs = db, inputs

    def exists(self) -> bool:
        exists, feed = super().exists(), self._feed
        if kind_of(self._db, self._relation) == "v":
            raise UsageError(
                f"{feed.published.label} is a view of unjudged rows, as an ungated target leaves it. "
                f"Run `dbt run --select {feed.published.name}` in this target, which puts an empty table in its place."
            )
        if exists:
            consumer_views.require_own_ledger(self._db, feed)
        return exists

    def would_move_rows(self) -> bool:
        if not self.exists() or not self._has_rows():
            return False
        values = {"published": self._relation, "alias": self._feed.landing.identifier, "landing": self._inputs.landing}
        try:
            with self._db.snapshot([self._relation], self._feed.settings.timezone):
                return bool(self._db.value("warehouses/postgres/would_move_rows.sql", **values))
        except WarehouseError as error:
            # The published rows lack a column that the settings name, or hold a value that they cannot read.
            if error.is_bad_value or error.code == "42703":
                return True
            raise

    def last_publication_id(self) -> int | None:
        return consumer_views.read_mark(self._db, self._feed)

    def holdings(self, among: Collection[BatchPartition] | None = None, covered: Sequence[Column] | None = None) -> Sql:
        columns = columns_of(self._db, self._relation)
        return holdings_of(self._relation, columns, covered or [], Sql("true") if among is None else _around(among))

    def sharing_keys(self, landed: Collection[BatchPartition], published: Collection[BatchPartition]) -> Sql:
        landing, present = self._inputs.landing, {column.name for column in self.columns}
        return render(
            "warehouses/postgres/sharing_keys.sql",
            landing=landing,
            # Rows that went out before one of the key's columns was added have no whole key.
            key=landing.key if all(column.name in present for column in landing.key) else [],
            landed=self._landed_in(landed),
            published=self._relation,
            staying=self._published_in(published),
        )

    def keep_views(self) -> None:
        consumer_views.keep_views(self._db, self._feed, self._inputs.controls)
        children.secure_children(self._db, self._feed)

    def make_room_for(self, partitions: Collection[BatchPartition]) -> None:
        children.add_children(self._db, self._feed, {partition.business_date for partition in partitions})

    def finish_pending(self) -> list[str]:
        """Nothing is ever left unfinished here. This is the moment to say that the table is not as its model asks."""
        feed = self._feed
        if not feed.partition_by or not self.exists() or children.is_partitioned_by_date(self._db, feed):
            return []
        return [
            f"The model {feed.published.name} sets `partition_by`, but {feed.published.label} was created without it, "
            "and stays as it is. The manual's page Partition the published table says how to convert it."
        ]

    @contextmanager
    def writing(self, siblings: Sequence[Self], following: Sequence[Self] = ()) -> Iterator[None]:
        db, tables = self._db, [self, *siblings]
        for table in filter(type(self).exists, tables):
            consumer_views.keep_visible_view(db, table._feed)
            for name in db.column("warehouses/postgres/lacking_replica_identity.sql", table=table._relation.text):
                db.alter("alter table {{ table }} replica identity full", table=Sql(name))
        relations = [relation for table in tables for relation in table._inputs.relations]
        begin = self._inputs.entering(relations, any_table=True) if self._inputs.is_pinned else Sql("begin")
        changes = [(table._feed, table._changes_to_follow()) for table in following]

        def statements() -> list[str]:
            return [one for feed, changed in changes for one in column_changes.statements_to_follow(db, feed, changed)]

        with ExitStack() as transaction:
            try:
                transaction.enter_context(db.altering(begin, lambda: Sql(";\n".join(statements()))))
            except WarehouseError as error:
                # PostgreSQL refused a statement, as when a view calls a function that does not take the wider type.
                if (error.code or "")[:2] not in ("0A", "2B", "42") or not (tried := statements()):
                    raise
                raise GateError(
                    f"The gate could not follow the landing table's columns. {error} Correct that and run again, "
                    f"or adapt these statements and run them: {column_changes.as_script(tried)}"
                ) from None
            yield

    def apply(
        self,
        publication_id: int,
        remove: Mapping[BatchPartition, int],
        copy: Mapping[BatchPartition, int],
        *,
        all_landed: bool,
        record: Sequence[Statement],
    ) -> None:
        db, feed = self._db, self._feed
        db.execute("ledger/measuring_settings.sql", timezone=feed.settings.timezone)
        first_load = bool(copy) and not self._has_rows()
        if remove:
            among = self._published_in(remove)
            removed = db.execute("delete from {{ table }} where {{ among }}", table=self._relation, among=among)
            if removed != sum(remove.values()):
                raise GateError(
                    f"{sum(remove.values())} rows were to be removed but {removed} were, so it was all undone. "
                    f"Look for a trigger on {feed.published.label}, or for something else that writes to it."
                )
        if copy:
            self._copy(publication_id, copy, all_landed)
            body = render("warehouses/postgres/keep_date_index.sql", table=self._relation, first_load=first_load)
            db.execute("do {{ body }}", body=body.text)
        if relation_exists(db, self._relation):
            consumer_views.write_mark(db, feed, publication_id)
        execute_all(db, record)

    def erase_unmarked(self, tenant: str, *, dry_run: bool) -> int:
        if not self.exists():
            return 0
        db, feed = self._db, self._feed
        rows = render(
            "warehouses/postgres/unmarked_rows.sql",
            published=self._relation,
            alias=feed.landing.identifier,
            tenant_of_row=column_or_expression(feed.settings.tenant, [column.name for column in self.columns]),
            tenant=tenant,
        )
        with db.snapshot([self._relation], feed.settings.timezone):
            found: int = db.value("select count(*) {{ rows }}", rows=rows)
        if dry_run or not found:
            return found
        with self.writing([]):
            db.execute("ledger/measuring_settings.sql", timezone=feed.settings.timezone)
            return db.execute("delete {{ rows }}", rows=rows)

    def _copy(self, publication_id: int, partitions: Mapping[BatchPartition, int], all_landed: bool) -> None:
        judged, feed = sum(partitions.values()), self._feed
        copied = self._db.execute(
            "warehouses/postgres/copy_rows.sql",
            published=self._relation,
            landing=self._inputs.landing,
            scope=self._inputs.scope({p.batch_id for p in partitions}) if all_landed else self._landed_in(partitions),
            publication_id=publication_id,
            by_date=len({partition.business_date for partition in partitions}) > _MOST_DATES_UNSORTED,
        )
        if copied != judged:
            raise GateError(
                f"{judged} rows were judged but {copied} were copied, so the publication was undone. "
                f"Look for a volatile expression in {feed.landing.label}, or a trigger on {feed.published.label}."
            )

    def _landed_in(self, partitions: Collection[BatchPartition]) -> Sql:
        batches = self._inputs.scope({partition.batch_id for partition in partitions})
        return Sql(f"{batches} and {self._inputs.is_among(partitions)}")

    def _published_in(self, partitions: Collection[BatchPartition]) -> Sql:
        batch, tenant, business_date = map(Sql, GATE_COLUMNS[:3])
        among = self._db.render(
            "warehouses/postgres/is_among.sql",
            batch=batch,
            tenant=tenant,
            business_date=business_date,
            listed=as_table(partitions),
        )
        return Sql(f"{_around(partitions)} and {among}")

    def _has_rows(self) -> bool:
        return bool(self._db.value("select exists(select from {{ table }})", table=self._relation))

    def _columns_of(self, relation: Sql) -> list[Column] | None:
        return columns_of(self._db, relation)

    def _landing_columns(self) -> list[Column]:
        return self._inputs.columns

    def _widens(self, old_type: str, new_type: str) -> bool:
        return widens(old_type, new_type)

    def _how_to_match(self, column: Column, changes: ColumnChanges) -> str:
        return column_changes.how_to_match(self._db, self._feed, column, changes)

    def _obstacles(self, changes: ColumnChanges) -> list[str]:
        return column_changes.obstacles(self._db, self._feed, changes)


def holdings_of(relation: Sql, columns: list[Column] | None, covered: Sequence[Column], scope: Sql) -> Sql:
    """`columns` are the table's, or None if there is no table."""
    return render(
        "warehouses/postgres/holdings.sql",
        published=render("warehouses/postgres/no_published_table.sql") if columns is None else relation,
        selected=as_covered(covered, columns or [], widens),
        row_hash=row_hash(covered) if covered else None,
        scope=scope,
    )


def _around(partitions: Collection[BatchPartition]) -> Sql:
    return render(
        "warehouses/postgres/published_among.sql",
        batch_ids={partition.batch_id for partition in partitions},
        dates={partition.business_date for partition in partitions},
    )
