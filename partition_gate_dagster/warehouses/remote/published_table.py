"""The published table: what it holds, its columns, and how it is changed."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Self

from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.ledger.database import WarehouseError
from partition_gate_dagster.ledger.statement import Statement, execute_all
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql, identifier
from partition_gate_dagster.warehouses.columns import as_covered, column_or_expression
from partition_gate_dagster.warehouses.fingerprint import row_hash
from partition_gate_dagster.warehouses.interface import PublishedTable
from partition_gate_dagster.warehouses.remote.copies import PARTITION, select_copy
from partition_gate_dagster.warehouses.remote.days import in_groups
from partition_gate_dagster.warehouses.remote.engine import Engine, EngineError
from partition_gate_dagster.warehouses.remote.intent import Intents
from partition_gate_dagster.warehouses.remote.landing import in_the_feeds_zone
from partition_gate_dagster.warehouses.remote.partitions import key_of, published_around, published_key
from partition_gate_dagster.warehouses.remote.reader import RemoteInputs
from partition_gate_dagster.warehouses.remote.scratch import Scratch
from partition_gate_dagster.warehouses.remote.status_table import keep_status

_HOLDINGS = PARTITION | {"row_count": "bigint", "publication_id": "bigint", "fingerprint": "numeric"}


class RemotePublishedTable(PublishedTable):
    def __init__(self, engine: Engine, feed: Feed, inputs: RemoteInputs, scratch: Scratch) -> None:
        super().__init__(feed)
        self._engine, self._inputs, self._scratch = engine, inputs, scratch
        self._intents, self._key = Intents(engine, feed), published_key(engine)
        self._described: list[Column] | None = None

    def would_move_rows(self) -> bool:
        if not self.exists():
            return False
        rows = in_the_feeds_zone(self._engine, self._feed, self._relation, self._columns_of(self._relation) or [])
        keys = {"landed": self._inputs.landing.placing.key, "published": self._key}
        try:
            return bool(self._engine.value("would_move_rows.sql", rows=rows, **keys))
        except EngineError as error:
            # The published rows lack a column that the settings name, or hold a value that they cannot read.
            if error.cause in ("no column", "bad value"):
                return True
            raise

    def last_publication_id(self) -> int | None:
        comment = self._engine.comment_of(self._feed.published) if self.exists() else ""
        self._require_own_ledger(comment)
        found = re.search(r"As of publication (\d+)\.", comment)
        return int(found[1]) if found else None

    def holdings(self, among: Collection[BatchPartition] | None = None, covered: Sequence[Column] | None = None) -> Sql:
        scope = Sql("true") if among is None else published_around(self._engine, among)
        return holdings_of(self._engine, self._relation, self._columns_of(self._relation), covered or [], scope)

    def sharing_keys(self, landed: Collection[BatchPartition], published: Collection[BatchPartition]) -> Sql:
        landing, batch_ids = self._inputs.landing, {one.batch_id for one in landed}
        query = self._engine.render(
            "sharing_keys.sql",
            landing=landing,
            rows=self._inputs.rows(batch_ids),
            landed=[self._inputs.scope(batch_ids), self._is_among(landing.placing.key, landed)],
            published=self._relation,
            staying=[published_around(self._engine, published), self._is_among(self._key, published)],
        )
        # Rows that went out before one of the key's columns was added have no whole key.
        comparable = {column.name for column in landing.key} <= {column.name for column in self.columns}
        return select_copy(self._engine, query if comparable else None, PARTITION | {"other_tenant_id": "text"})

    def commit_groups(self, batch_ids: Collection[str]) -> list[set[str]]:
        self.require_mergeable()
        db, dates_of = self._engine.db, defaultdict(set)
        if len(batch_ids) < 2 or self._feed.settings.batch is None:
            return in_groups({batch_id: [batch_id] for batch_id in batch_ids}, self._engine.most_dates)
        try:
            for row in db.stream("{{ landed }}", landed=self._inputs.landed(batch_ids)):
                dates_of[row["batch_id"]].add(str(row["business_date"]))
        except WarehouseError as error:
            if not error.is_bad_value:
                raise
            # The run will name the batch that cannot be read. Until then, take each batch for one date.
            dates_of.update({batch_id: {batch_id} for batch_id in batch_ids})
        return in_groups({batch_id: dates_of[batch_id] for batch_id in batch_ids}, self._engine.most_dates)

    def require_mergeable(self) -> None:
        """Try a very wide table's merge on an empty scratch table: the limit depends on the types and the version."""
        engine, feed, landing = self._engine, self._feed, self._inputs.landing
        if len(landing.columns) <= engine.safe_columns or (self.columns == landing.columns and self._has_rows()):
            return
        node = feed.published
        engine.rows("create schema if not exists {{ schema }}", schema=identifier(node.database, node.schema))
        table, ticket = self._scratch.new_name(), self._scratch.stored([["none", "copy"]])
        engine.rows("create_like_published.sql", table=table, landing=feed.landing.relation)
        rows = {"rows": landing.rows(table), "scope": Sql("true"), "landing": landing, "all_landed": False}
        counts = {"publication_id": 0, "partitions": 1, "rows_to_remove": 0, "rows_to_copy": 0}
        try:
            engine.rows(
                "merge.sql", published=table, ticket=ticket, around=Sql("true"), key=self._key, **rows, **counts
            )
        except EngineError as error:
            if error.cause != "too wide":
                raise
            raise UsageError(
                f"{feed.landing.label} has {len(landing.columns)} columns, more than {engine.address} can merge. "
                f"Land a table of at most {engine.safe_columns}, with the others in a row or JSON text. {error}"
            ) from None

    def keep_views(self) -> None:
        """There are none, because the warehouse cannot read the ledger. `leave` writes `_status`."""

    def writing(self, siblings: Sequence[Self], following: Sequence[Self] = ()) -> AbstractContextManager[None]:
        for table in following:
            table._follow_columns()
        return nullcontext()

    def apply(
        self,
        publication_id: int,
        remove: Mapping[BatchPartition, int],
        copy: Mapping[BatchPartition, int],
        *,
        all_landed: bool,
        record: Sequence[Statement],
    ) -> None:
        """See intent.py for how the merge and its record are kept together."""
        self._intents.require_none()
        if not (remove or copy):
            with self._engine.db.transaction():
                execute_all(self._engine.db, record)
        else:
            ticket = self._scratch.stored([key_of(one), "copy" if one in copy else None] for one in {*remove, *copy})
            merge, witness = self._merge(publication_id, ticket, remove, copy, all_landed), next(iter(copy or remove))
            try:
                self._intents.carry_out(publication_id, ticket, merge, record, witness, writes=bool(copy))
            except EngineError:
                self._mark("")
                raise
        self._mark(f" As of publication {publication_id}.")

    def erase_unmarked(self, tenant: str, *, dry_run: bool) -> int:
        """These rows are in no record, so removing them needs no intent."""
        if not self.exists():
            return 0
        tenant_of_row = column_or_expression(self._feed.settings.tenant, [column.name for column in self.columns])
        values = {"table": self._relation, "alias": self._feed.landing.identifier}
        where = self._engine.render("is_unmarked.sql", tenant_of_row=tenant_of_row, tenant=tenant)
        count = "select count(*) from {{ table }} as {{ alias | identifier }} where {{ where }}"
        found: int = self._engine.value(count, **values, where=where)
        if found and not dry_run:
            self._engine.rows("delete from {{ table }} where {{ where }}", table=self._relation, where=where)
        return found

    def finish_pending(self) -> list[str]:
        return self._intents.finish_pending()

    def leave(self) -> list[str]:
        problems = []
        try:
            # A table that the gate refuses, such as another ledger's, keeps its `_status` as it is.
            with suppress(UsageError):
                if self.exists():
                    self._require_own_ledger(self._engine.comment_of(self._feed.published))
                    keep_status(self._engine, self._feed, self._scratch)
        except GateError as error:
            problems.append(f"{self._feed.published.label}_status may be out of date until the next run. {error}")
        if not self._engine.db.closed:
            try:
                self._scratch.drop_all()
            except GateError as error:
                problems.append(str(error))
        return problems

    def _is_among(self, key: Sql, partitions: Collection[BatchPartition]) -> Sql:
        return self._engine.render(
            "is_listed.sql", key=key, listed=self._scratch.listed([key_of(one)] for one in partitions)
        )

    def _require_own_ledger(self, comment: str) -> None:
        """Another target's ledger would take the table for a restored one, and undo this one's withdrawals."""
        owner, profile = (
            re.search(r"Published by the ledger in schema (.+?_partition_gate)\.", comment),
            self._engine.db.profile,
        )
        if owner and owner[1] != profile.ledger_schema:
            raise UsageError(
                f"{self._feed.published.label} belongs to the ledger in schema {owner[1]}, but target "
                f"`{profile.target}` keeps its own in {profile.ledger_schema}. Give each target its own table. To hand "
                "it over to this ledger, which knows nothing of the other's withdrawals and erasures, run "
                f"`comment on table {self._relation} is null`."
            )

    def _mark(self, as_of: str) -> None:
        """Without the right mark, the next run compares the whole table with the ledger, so a failure does no harm."""
        comment = f"Published by the ledger in schema {self._engine.db.profile.ledger_schema}.{as_of}"
        with suppress(EngineError):
            self._engine.rows("comment on table {{ table }} is {{ comment }}", table=self._relation, comment=comment)

    def _merge(
        self,
        publication_id: int,
        ticket: Sql,
        remove: Mapping[BatchPartition, int],
        copy: Mapping[BatchPartition, int],
        all_landed: bool,
    ) -> Sql:
        """A plan that only removes does not look at the landing table, which may be gone."""
        landing, batch_ids = self._inputs.landing if copy else None, {partition.batch_id for partition in copy}
        return self._engine.render(
            "merge.sql",
            published=self._relation,
            publication_id=publication_id,
            ticket=ticket,
            around=published_around(self._engine, {*remove, *copy}),
            key=self._key,
            partitions=len({*remove, *copy}),
            rows_to_remove=sum(remove.values()),
            rows_to_copy=sum(copy.values()),
            landing=landing,
            rows=landing and self._inputs.rows(batch_ids),
            scope=landing and self._inputs.scope(batch_ids),
            all_landed=all_landed,
        )

    def _follow_columns(self) -> None:
        changes = self._changes_to_follow()
        steps = [
            *(("drop column {{ name | identifier }}", column.name, None) for column in changes.dropped),
            *(("add column {{ name | identifier }} {{ type }}", *added) for added in changes.added),
            *(("alter column {{ name | identifier }} set data type {{ type }}", *wider) for wider in changes.widened),
        ]
        for change, name, type_name in steps:
            self._described = None
            self._engine.rows("alter table {{ table }} " + change, table=self._relation, name=name, type=type_name)

    def _columns_of(self, relation: Sql) -> list[Column] | None:
        """Each look costs a query, and only dbt's creating the table or `_follow_columns` changes the answer."""
        if relation != self._relation:
            return self._engine.columns_of(relation)
        self._described = self._described or self._engine.columns_of(relation)
        return self._described

    def _landing_columns(self) -> list[Column]:
        return self._inputs.columns

    def _has_rows(self) -> bool:
        return bool(self._engine.value("select true from {{ table }} limit 1", table=self._relation))

    def _widens(self, old_type: str, new_type: str) -> bool:
        return self._engine.widens(old_type, new_type)


def holdings_of(
    engine: Engine, relation: Sql, columns: list[Column] | None, covered: Sequence[Column], scope: Sql
) -> Sql:
    """`columns` are the table's, or None if there is no table."""
    query = engine.render(
        "holdings.sql",
        published=relation,
        selected=as_covered(covered, columns or [], engine.widens),
        row_hash=row_hash(covered, engine.adapter) if covered else None,
        scope=scope,
    )
    return select_copy(engine, None if columns is None else query, _HOLDINGS)
