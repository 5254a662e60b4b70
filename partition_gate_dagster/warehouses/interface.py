"""What the gate needs of a warehouse: a pin, a census, the published table's holdings, and a way to apply a plan.

Everything else is written once, on the ledger's side. So a method that gives rows gives a `select` that the ledger's
session can run: one over the tables themselves if they are in its database, or else over a temporary copy of the
result. No landing row is ever among them.
"""

from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Protocol, Self

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.ledger.database import Row
from partition_gate_dagster.ledger.statement import Statement
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.columns import PublishedColumns
from partition_gate_dagster.warehouses.keys import Keys

Role = Literal["manifest", "completions"]


class OutcomeUnknownError(GateError):
    """A publication went through whole or not at all, and the next `finish_pending` finds out which."""


class Inputs(Protocol):
    """A feed's landing and control tables. `batch_ids` of None means all.

    None of this sees an erased tenant, or a row that the setting `deleted` marks.
    """

    @property
    def columns(self) -> list[Column]:
        """The landing table's. Raises UsageError if a table does not fit the feed's settings."""

    def also_pin(self, relations: Collection[Sql]) -> None:
        """Name other tables that the user's tests read, so that the next `pin` keeps loaders from emptying them."""

    @property
    def is_repeatable(self) -> bool:
        """Whether two reads of the pin are sure to give the same landing rows."""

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

    def newest_loads(self, batch_ids: Collection[str] | None = None) -> dict[str, datetime | None]:
        """Each batch's newest load time, or None if one cannot be read. Only here do `deleted` rows count."""

    def can_read(self, batch_ids: Collection[str]) -> bool:
        """Say whether every value of these batches can be read as the type that the gate needs."""

    def hidden_rows(self) -> list[str]:
        """Say, for each table, why the gate may not see all its rows."""

    def scope(self, batch_ids: Collection[str], but: Collection[BatchPartition] = ()) -> Sql:
        """Return the condition on landing rows that dbt is to read."""

    @property
    def loaded_at(self) -> Sql:
        """The expression by which dbt is to measure the source's freshness."""

    def for_dbt(self, batch_ids: Collection[str], *, census_of: str | None = None) -> dict[str, Any]:
        """Return what a test, or that gate run's census model, needs to read those batches in the pin.

        See macros/ledger.sql.
        """

    def census(self, gate_run_id: str) -> AbstractContextManager[Callable[[], Sql]]:
        """Give a way to read the result of the run's census model once it has run, and then discard that."""


class PublishedTable(PublishedColumns):
    """The table that consumers read, which may not exist yet, and its views."""

    @abstractmethod
    def would_move_rows(self) -> bool:
        """Say whether the feed's settings would give some published row another batch, tenant or date."""

    @abstractmethod
    def last_publication_id(self) -> int | None:
        """Return the last publication that was applied, by a mark that is not kept with the ledger."""

    @abstractmethod
    def holdings(self, among: Collection[BatchPartition] | None = None, covered: Sequence[Column] | None = None) -> Sql:
        """At least those partitions' `row_count` and `publication_id`; with `covered`, their `fingerprint`."""

    @abstractmethod
    def sharing_keys(self, landed: Collection[BatchPartition], published: Collection[BatchPartition]) -> Sql:
        """Those of `landed` whose pinned rows share a key with a batch's rows in `published`, and `other_tenant_id`."""

    @abstractmethod
    def keep_views(self) -> None:
        """Create `_status` and `_current`, or bring them up to date."""

    @abstractmethod
    def writing(self, siblings: Sequence[Self], following: Sequence[Self] = ()) -> AbstractContextManager[None]:
        """Open the ledger's transaction in which this table and the siblings' are changed, and the change recorded.

        The tables in `following` first take on the columns of their landing tables.
        """

    @abstractmethod
    def apply(
        self,
        publication_id: int,
        remove: Mapping[BatchPartition, int],
        copy: Mapping[BatchPartition, int],
        *,
        all_landed: bool,
        record: Sequence[Statement],
    ) -> None:
        """Remove those partitions' rows, copy these from the pin, and run `record` in the ledger: all or none.

        Raises if a count is not the one given.
        `all_landed` says that `copy` has every landed row of its batches, which spares testing each row.
        """

    def make_room_for(self, partitions: Collection[BatchPartition]) -> None:
        """Before `writing`: create whatever storage these partitions' rows need. Readers see no difference."""

    def commit_groups(self, batch_ids: Collection[str]) -> list[set[str]]:
        """Split the batches into groups that one `apply` can publish. Raises UsageError if it could publish none."""
        return [set(batch_ids)]

    def erase_unmarked(self, tenant: str, *, dry_run: bool) -> int:
        """Remove the tenant's rows that were put in by hand, without the gate's columns. Return how many there were."""
        return 0

    def finish_pending(self) -> list[str]:
        """On taking the lock: end any `apply` that its last holder left unfinished, and say how it came out."""
        return []

    def leave(self) -> list[str]:
        """Before giving up the lock: bring `_status` up to date and drop any scratch tables, or say why not."""
        return []


@dataclass(frozen=True)
class FeedTables:
    feed: Feed
    inputs: Inputs
    published: PublishedTable
    # None where the warehouse cannot follow single rows. It must then refuse `key_scope: feed`.
    keys: Keys | None = None


class Warehouse(Protocol):
    """The tables of one dbt target."""

    # The settings that it cannot honour, each with the reason and what to do.
    lacks: Mapping[str, str]

    def tables_of(self, feed: Feed) -> FeedTables:
        """No table is looked at until it is needed."""

    def columns_of(self, relation: Sql) -> list[Column] | None:
        """Return None if there is no such table or view."""

    def make_room_for(self, nodes: Collection[Node]) -> None:
        """Create their schemas, if two gates that left it to dbt could collide."""

    def rows(self, query: Sql) -> list[Row]:
        """Run a query in the warehouse's own SQL. Its result must be small."""

    def view_holds(self, view: Sql, code: Sql, timezone: str) -> bool:
        """Say whether the view is known to be defined by this code."""

    def reading_published(
        self, relation: Sql, batch_ids: Collection[str], covered: Sequence[Column], timezone: str
    ) -> AbstractContextManager[Sql]:
        """Give `holdings` for a table that only the ledger names, in a transaction that can run it."""

    def creating(self, node: Node) -> AbstractContextManager[Sql]:
        """Give a name under which the ledger's session is to create a control table. It becomes the node's."""

    def adding_to(self, feed: Feed, role: Role) -> AbstractContextManager[Feed]:
        """Give the feed with that control table where the ledger's session can read it and add rows to it."""
