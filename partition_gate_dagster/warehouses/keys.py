"""Following single rows, by their keys and hashes. A warehouse that cannot look rows up cheaply leaves this out."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.templates import Sql


class Move(NamedTuple):
    """Keys that are published in one partition, and have landed in another."""

    published: BatchPartition
    landed: BatchPartition
    # How many of them are no longer landed where they are published. The rest are in both places.
    rows_that_left: int


class Keys(Protocol):
    def moves(self, batch_ids: Collection[str]) -> list[Move]:
        """Return the moves into and out of these batches. Under `key_scope: batch`, those within each of them."""

    def repeats(self, batch_ids: Collection[str]) -> list[tuple[BatchPartition, BatchPartition]]:
        """Return each pair of partitions, of two different batches among these, in which one key has landed."""

    def keep_index(self) -> None:
        """Index the published table's key, so that looking up a new batch's keys does not read all of history."""

    def landed_hashes(self, batch_ids: Collection[str], covered: Sequence[Column]) -> Sql:
        """Select `batch_id`, `tenant_id`, `business_date` and `row_hash` for each landing row of these batches."""

    def published_hashes(self, batch_ids: Collection[str], covered: Sequence[Column]) -> Sql:
        """Select the same for each published row."""
