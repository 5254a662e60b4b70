"""The published table: what it holds, its columns, and how it is changed."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Self

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.columns import ColumnChanges, as_covered
from partition_gate_dagster.warehouses.interface import PublishedTable
from partition_gate_dagster.warehouses.trino.cluster import Cluster, TrinoError
from partition_gate_dagster.warehouses.trino.intent import Intents
from partition_gate_dagster.warehouses.trino.landing import in_the_feeds_zone, row_hash
from partition_gate_dagster.warehouses.trino.partitions import PUBLISHED, key_of, published_around
from partition_gate_dagster.warehouses.trino.reader import PARTITION, TrinoInputs
from partition_gate_dagster.warehouses.trino.scratch import Scratch
from partition_gate_dagster.warehouses.trino.sql_text import render
from partition_gate_dagster.warehouses.trino.status_table import keep_status

_HOLDINGS = PARTITION | {"row_count": "bigint", "publication_id": "bigint", "fingerprint": "numeric"}


class TrinoPublishedTable(PublishedTable):
    """See `PublishedTable`."""

    def __init__(self, cluster: Cluster, feed: Feed, inputs: TrinoInputs, scratch: Scratch) -> None:
        self._cluster, self._feed, self._inputs, self._scratch = cluster, feed, inputs, scratch
        super().__init__(feed)
        self._intents = Intents(cluster, feed)
        self._described: list[Column] | None = None

    def would_move_rows(self) -> bool:
        if not self.exists():
            return False
        rows = in_the_feeds_zone(self._relation, self._all_columns() or [], self._feed)
        keys = {"landed": self._inputs.landing.placing.key, "published": PUBLISHED.key}
        try:
            return bool(self._cluster.value("would_move_rows", rows=rows, **keys))
        except TrinoError as error:
            # The published rows lack a column that the settings name, or hold a value that they cannot read.
            if error.is_bad_value or error.code == "COLUMN_NOT_FOUND":
                return True
            raise

    def last_publication_id(self) -> int | None:
        if not self.exists():
            return None
        try:
            definition = self._cluster.value("show create table {{ table }}", table=self._relation)
        except TrinoError as error:
            if error.code != "NOT_SUPPORTED":
                raise
            raise UsageError(
                f"{self._feed.published.label} is a view of unjudged rows, as an ungated target leaves it. Run "
                f"`dbt run --select {self._feed.published.name}` in this target, which makes it an empty table."
            ) from None
        found = re.search(r"COMMENT 'As of publication (\d+)\.'", definition)
        return int(found[1]) if found else None

    def holdings(self, among: Collection[BatchPartition] | None = None, covered: Sequence[Column] | None = None) -> Sql:
        scope = Sql("true") if among is None else published_around(among)
        return holdings_of(self._cluster, self._relation, self._all_columns(), covered or [], scope)

    def sharing_keys(self, landed: Collection[BatchPartition], published: Collection[BatchPartition]) -> Sql:
        landing, present = self._inputs.landing, {column.name for column in self.columns}
        landed_keys, staying = (self._scratch.listed([key_of(one)] for one in of) for of in (landed, published))
        query = render(
            "sharing_keys",
            landing=landing,
            rows=self._inputs.rows,
            landed=[self._inputs.scope({one.batch_id for one in landed}), landing.placing.is_among(landed_keys)],
            published=self._relation,
            staying=[published_around(published), PUBLISHED.is_among(staying)],
        )
        # Rows that went out before one of the key's columns was added have no whole key.
        comparable = all(column.name in present for column in landing.key)
        shared = self._cluster.to_ledger(query if comparable else None, PARTITION | {"other_tenant_id": "text"})
        return Sql(f"table {shared}")

    def keep_views(self) -> None:
        """There are none: Trino cannot read the ledger. See `leave`."""

    def writing(self, siblings: Sequence[Self], following: Sequence[Self] = ()) -> AbstractContextManager[None]:
        for table in following:
            table._alter(table._changes_to_follow())
        return nullcontext()

    def apply(
        self,
        publication_id: int,
        remove: Mapping[BatchPartition, int],
        copy: Mapping[BatchPartition, int],
        *,
        all_landed: bool,
        record: Sql,
    ) -> None:
        """See intent.py for how the merge and its record are kept together."""
        self._intents.require_none()
        if not (remove or copy):
            with self._cluster.db.transaction():
                self._cluster.db.execute("{{ record }}", record=record)
        else:
            ticket = self._scratch.stored([key_of(one), "copy" if one in copy else None] for one in {*remove, *copy})
            merge, witness = self._merge(publication_id, ticket, remove, copy, all_landed), next(iter(copy or remove))
            try:
                self._intents.carry_out(publication_id, ticket, merge, record, witness, writes=bool(copy))
            except TrinoError:
                self._mark(None)
                raise
        self._mark(f"As of publication {publication_id}.")

    def settle(self) -> list[str]:
        return self._intents.settle()

    def leave(self) -> None:
        if self._cluster.db.closed:
            return
        if self.exists():
            keep_status(self._cluster, self._feed, self._scratch)
        self._scratch.drop_all()

    def _mark(self, comment: str | None) -> None:
        """Without the right mark, the next run compares the whole table with the ledger, so a failure does no harm."""
        with suppress(TrinoError):
            self._cluster.rows("comment on table {{ table }} is {{ comment }}", table=self._relation, comment=comment)

    def _merge(
        self,
        publication_id: int,
        ticket: Sql,
        remove: Mapping[BatchPartition, int],
        copy: Mapping[BatchPartition, int],
        all_landed: bool,
    ) -> Sql:
        """A plan that only removes does not look at the landing table, which may be gone."""
        landing = self._inputs.landing if copy else None
        return render(
            "merge",
            published=self._relation,
            publication_id=publication_id,
            ticket=ticket,
            around=published_around({*remove, *copy}),
            published_key=PUBLISHED.key,
            rows_to_remove=sum(remove.values()),
            rows_to_copy=sum(copy.values()),
            landing=landing,
            rows=landing and self._inputs.rows,
            scope=landing and self._inputs.scope({partition.batch_id for partition in copy}),
            all_landed=all_landed,
        )

    def _all_columns(self) -> list[Column] | None:
        """Each look costs a query, and only dbt's creating the table or `follow_columns` changes the answer."""
        self._described = self._described or self._cluster.columns_of(self._relation)
        return self._described

    def _columns_of(self, relation: Sql) -> list[Column] | None:
        return self._all_columns() if relation == self._relation else self._cluster.columns_of(relation)

    def _landing_columns(self) -> list[Column]:
        return self._inputs.columns

    def _has_rows(self) -> bool:
        return bool(self._cluster.value("select true from {{ table }} limit 1", table=self._relation))

    def _alter(self, changes: ColumnChanges) -> None:
        self._described = None
        for column in changes.dropped:
            self._cluster.rows(
                "alter table {{ table }} drop column {{ name | identifier }}", table=self._relation, name=column.name
            )
        for name, type_name in changes.added:
            self._cluster.rows(
                "alter table {{ table }} add column {{ name | identifier }} {{ type }}",
                table=self._relation,
                name=name,
                type=type_name,
            )


def holdings_of(
    cluster: Cluster, relation: Sql, columns: list[Column] | None, covered: Sequence[Column], scope: Sql
) -> Sql:
    """`columns` are the table's, or None if there is no table."""
    query = render(
        "holdings",
        published=relation,
        selected=as_covered(covered, columns or [], lambda old, new: False),
        row_hash=row_hash(covered) if covered else None,
        scope=scope,
    )
    return Sql(f"table {cluster.to_ledger(None if columns is None else query, _HOLDINGS)}")
