"""What `key_scope: feed` needs of a warehouse: where else a key is, in the landing table and in the published one."""

from collections.abc import Collection
from typing import NamedTuple, Protocol

from partition_gate_dagster.ledger.batch_partition import BatchPartition


class Move(NamedTuple):
    """Keys that are published in one partition, and have landed in another."""

    published: BatchPartition
    landed: BatchPartition
    # How many of them are no longer landed where they are published. The rest are in both places.
    rows_that_left: int


class Keys(Protocol):
    def moves(self, batch_ids: Collection[str]) -> list[Move]:
        """Return the moves into and out of these batches."""

    def repeats(self, batch_ids: Collection[str]) -> list[tuple[BatchPartition, BatchPartition]]:
        """Return each pair of partitions, of two different batches among these, in which one key has landed."""

    def keep_index(self) -> None:
        """Index the published table's key, so that looking up a new batch's keys does not read all of history."""
