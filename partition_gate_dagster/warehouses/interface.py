"""What the gate needs of a warehouse: a pin, a census, the published table's holdings, and a way to apply a plan.

Everything else is written once, on the ledger's side. So a method that gives rows gives a `select` that the ledger's
session can run: one over the tables themselves if they are in its database, or else over a temporary copy of the
result. No landing row is ever among them.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol, Self

from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql

GATE_COLUMNS = ("_gate_batch_id", "_gate_tenant_id", "_gate_business_date", "_publication_id")


class Inputs(Protocol):
    """A feed's landing and control tables. None of this sees an erased tenant. `batch_ids` of None means all."""

    @property
    def columns(self) -> list[Column]:
        """The landing table's. Raises UsageError if a table does not fit the feed's settings."""

    def pin(self, siblings: Sequence[Self]) -> AbstractContextManager[str]:
        """Hold one snapshot of these inputs and the siblings', and give its name. Every read inside sees it."""

    def reading(self, *, landing: bool = True) -> AbstractContextManager[None]:
        """Open a transaction of the ledger's session, in which the selects below can be run."""

    def declared(self, batch_ids: Collection[str] | None = None) -> Sql:
        """The manifest's lines, and those that name no batch."""

    def completed(self, batch_ids: Collection[str] | None = None) -> Sql:
        """The completions."""

    def landed(self, batch_ids: Collection[str] | None = None, covered: Sequence[Column] | None = None) -> Sql:
        """Each partition's `row_count`; with `covered`, its `fingerprint` over them and `has_uncovered_value`."""

    def landed_batches(self) -> list[str | None]:
        """Every batch id in the landing table, and None if some row has none. No other value is read."""

    def can_read(self, batch_ids: Collection[str]) -> bool:
        """Say whether every value of these batches can be read as the type that the gate needs."""

    def hidden_rows(self) -> list[str]:
        """Say, for each table, why the gate may not see all its rows."""

    def scope(self, batch_ids: Collection[str], but: Collection[BatchPartition] = ()) -> Sql:
        """Return the condition on landing rows that dbt is to read."""

    @property
    def loaded_at(self) -> Sql:
        """The expression by which dbt is to measure the source's freshness."""

    def for_dbt(self, *, census_of: str | None = None) -> dict[str, Any]:
        """Return what a test, or that gate run's census model, needs to read the pin. See macros/ledger.sql."""

    def census(self, gate_run_id: str) -> AbstractContextManager[Sql]:
        """Give the result of the run's census model, and then discard it."""


class PublishedTable(Protocol):
    """The table that consumers read, which may not exist yet, and its views."""

    def exists(self) -> bool:
        """Raises UsageError if the name is taken by a table that is not the gate's."""

    def column_conflicts(self) -> list[str]:
        """Name each published column that the landing table has dropped or retyped."""

    @property
    def columns(self) -> list[Column]:
        """Those that came from the landing table."""

    def was_renamed_from(self, relation: Sql) -> bool:
        """Say whether this table exists, and that one no longer does."""

    def would_move_rows(self) -> bool:
        """Say whether the feed's settings would give some published row another batch, tenant or date."""

    def last_publication_id(self) -> int | None:
        """Return the last publication that was applied, by a mark that is not kept with the ledger."""

    def holdings(self, among: Collection[BatchPartition] | None = None, covered: Sequence[Column] | None = None) -> Sql:
        """At least those partitions' `row_count` and `publication_id`; with `covered`, their `fingerprint`."""

    def sharing_keys(self, landed: Collection[BatchPartition], published: Collection[BatchPartition]) -> Sql:
        """Those of `landed` whose pinned rows share a key with a batch's rows in `published`, and `other_tenant_id`."""

    def follow_columns(self) -> None:
        """Add the landing table's new columns."""

    def keep_views(self) -> None:
        """Create `_status` and `_current`, or bring them up to date."""

    def writing(self, siblings: Sequence[Self]) -> AbstractContextManager[None]:
        """Open the ledger's transaction in which this table and the siblings' are changed, and the change recorded."""

    def apply(
        self,
        publication_id: int,
        remove: Mapping[BatchPartition, int],
        copy: Mapping[BatchPartition, int],
        *,
        all_landed: bool,
    ) -> None:
        """Remove those partitions' rows, and copy these from the pin. Raises if a count is not the one given.

        `all_landed` says that `copy` has every landed row of its batches, which spares testing each row.
        """


@dataclass(frozen=True)
class FeedTables:
    feed: Feed
    inputs: Inputs
    published: PublishedTable
