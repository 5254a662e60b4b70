"""Finds where a row's key is, in the landing table and in the published one."""

from collections.abc import Collection, Sequence

from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.ledger.catalog import Column, columns_of, has_index
from partition_gate_dagster.ledger.database import Database, Row
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql, identifier, render
from partition_gate_dagster.warehouses.fingerprint import row_hash
from partition_gate_dagster.warehouses.keys import Move
from partition_gate_dagster.warehouses.postgres.reader import PostgresInputs


class PostgresKeys:
    """See `Keys`."""

    def __init__(self, db: Database, feed: Feed, inputs: PostgresInputs) -> None:
        self._db, self._feed, self._inputs, self._published = db, feed, inputs, feed.published.relation

    def moves(self, batch_ids: Collection[str]) -> list[Move]:
        if not self._is_key_published():
            return []
        db, key = self._db, self._inputs.landing.key
        with self._inputs.reading():
            left_batch_ids = db.column(
                "warehouses/postgres/find_moved_keys.sql",
                key=key,
                published=self._published,
                in_batches=self._published_in(batch_ids),
                landed=self._landed_keys(batch_ids),
                landed_anywhere=self._landed_keys(None) if self._feed.settings.key_scope == "feed" else None,
                batch_ids=batch_ids,
            )
            if not left_batch_ids:
                return []
            rows = db.rows(
                "warehouses/postgres/count_moved_keys.sql", key=key, landed=self._landed_keys(left_batch_ids)
            )
        return [Move(BatchPartition.of(row), _other(row), row["rows_that_left"]) for row in rows]

    def repeats(self, batch_ids: Collection[str]) -> list[tuple[BatchPartition, BatchPartition]]:
        values = {"key": self._inputs.landing.key, "landed": self._landed_keys(batch_ids)}
        with self._inputs.reading():
            rows = self._db.rows("warehouses/postgres/repeated_keys.sql", **values)
        return [(BatchPartition.of(row), _other(row)) for row in rows]

    def keep_index(self) -> None:
        names = self._feed.settings.key
        if self._is_key_published() and not has_index(self._db, self._published, names):
            columns = Sql(", ".join(map(identifier, names)))
            self._db.alter("create index on {{ table }} ({{ columns }})", table=self._published, columns=columns)

    def landed_hashes(self, batch_ids: Collection[str], covered: Sequence[Column]) -> Sql:
        return self._inputs.landing.landed(batch_ids, covered)

    def published_hashes(self, batch_ids: Collection[str], covered: Sequence[Column]) -> Sql:
        values = {"published": self._published, "in_batches": self._published_in(batch_ids)}
        return render("warehouses/postgres/published_hashes.sql", **values, row_hash=row_hash(covered))

    def _is_key_published(self) -> bool:
        """Rows that went out before one of the key's columns was added have no whole key."""
        key, present = self._feed.settings.key, {column.name for column in columns_of(self._db, self._published) or []}
        return bool(key) and present.issuperset(key)

    def _landed_keys(self, batch_ids: Collection[str] | None) -> Sql:
        landing = self._inputs.landing
        return render("warehouses/postgres/landed_keys.sql", landing=landing, scope=landing.scope(batch_ids))

    def _published_in(self, batch_ids: Collection[str]) -> Sql:
        return self._db.render(
            "warehouses/postgres/published_in_batches.sql", feed=self._feed.name, batch_ids=batch_ids
        )


def _other(row: Row) -> BatchPartition:
    return BatchPartition(row["other_batch_id"], row["other_tenant_id"], row["other_business_date"])
