"""A plan: what to write to the published table, what to remove from it and why, and what to record."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from partition_gate_dagster.evidence.records import Cause
from partition_gate_dagster.ledger.batch_partition import BatchPartition

State = Literal["published", "waived", "adopted", "withdrawn"]


class Contents(NamedTuple):
    row_count: int
    fingerprint: Decimal | None


EMPTY = Contents(0, Decimal(0))


class Entry(NamedTuple):
    """The ledger's record of a published partition, as it is or as it will be."""

    partition: BatchPartition
    state: State
    contents: Contents
    freshness: str = "unknown"
    manifest_revision: str | None = None
    manifest_created_at: datetime | None = None
    # The publication that wrote its rows. None for one that is still to be written.
    publication_id: int | None = None


class Removal(NamedTuple):
    partition: BatchPartition
    cause: Cause
    # How many rows the table has of it.
    rows: int
    # The batch whose publication removes them. None for a withdrawal, an erasure or a repair.
    by_batch: str | None = None


@dataclass
class Plan:
    # The batches to publish, each with whether all of it is published.
    batches: dict[str, bool] = field(default_factory=dict)
    # To be copied from the pin.
    writes: dict[BatchPartition, Entry] = field(default_factory=dict)
    # Already in the table. `confirmed` rows are the judged ones, and `found` ones were unknown to the ledger.
    confirmed: dict[BatchPartition, Entry] = field(default_factory=dict)
    found: dict[BatchPartition, Entry] = field(default_factory=dict)
    removals: dict[BatchPartition, Removal] = field(default_factory=dict)
    # Accepted by a waiver or an adoption, but they keep their published rows and the landed ones are not copied.
    kept: list[BatchPartition] = field(default_factory=list)

    def remove(self, partition: BatchPartition, cause: Cause, rows: int, by_batch: str | None = None) -> None:
        self.removals[partition] = Removal(partition, cause, rows, by_batch)

    @property
    def rows_removed(self) -> int:
        return sum(removal.rows for removal in self.removals.values())
