"""Rows that have moved to another partition. The one that they left and the one that they entered change together."""

from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import UTC, datetime

from partition_gate_dagster.gate.plan import Plan
from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.interface import FeedTables
from partition_gate_dagster.warehouses.keys import Move

# A partition, the reason for which it must wait, and the detail.
Wait = tuple[BatchPartition, str, str]


def with_linked_batches(db: Database, feeds: Iterable[FeedTables], batch_ids: Collection[str]) -> set[str]:
    """Add every batch that rows have moved to or from, so that both ends of a move are judged in one run."""
    keyed = [(tables, tables.keys) for tables in feeds if tables.keys and tables.feed.settings.key_scope == "feed"]
    linked, new = set(batch_ids), set(batch_ids)
    while new:
        try:
            moves = [move for tables, keys in keyed for move in keys.moves(new) if is_departure(move, tables)]
        except WarehouseError:
            if db.closed:
                raise
            # The run meets the same error, and reports it for the batch that has it.
            break
        new = {partition.batch_id for move in moves for partition in (move.published, move.landed)} - linked
        linked |= new
    return linked


def moves_in_run(db: Database, tables: FeedTables, batch_ids: list[str], census: Callable[[], Sql]) -> list[Move]:
    if tables.keys is None or not tables.feed.settings.key:
        return []
    if tables.feed.settings.key_scope == "batch":
        batch_ids = db.column(
            "gate/rearranged_batches.sql", feed=tables.feed.name, batch_ids=batch_ids, census=census()
        )
    moves = tables.keys.moves(batch_ids) if batch_ids else []
    return [move if is_departure(move, tables) else move._replace(rows_that_left=0) for move in moves]


def is_departure(move: Move, tables: FeedTables) -> bool:
    """A restatement has the keys of the batch that it replaces, and that is no move."""
    is_restatement = move.published.place == move.landed.place and tables.feed.settings.overlap != "append"
    return move.rows_that_left > 0 and not is_restatement


def waits_for_departures(plan: Plan, moves: Iterable[Move], superseded: Collection[BatchPartition]) -> Iterator[Wait]:
    """A partition may not let a row go while the one that the row entered does not go out."""
    for left, entered, rows_that_left in moves:
        removal = plan.removals.get(left)
        if removal is None or _goes_out(plan, entered) or entered in superseded:
            continue
        # A restated batch keeps its landing rows, so a row that its restatement moves has not left them.
        is_moved_by_restatement = removal.cause == "restated" and removal.by_batch == entered.batch_id
        if rows_that_left or (is_moved_by_restatement and left.place != entered.place):
            waiting = left._replace(batch_id=removal.by_batch or left.batch_id)
            yield waiting, "ROWS_REMOVED", f"rows have moved to {_named(entered)}, which does not go out"


def waits_for_published_keys(plan: Plan, moves: Iterable[Move], settled: Collection[BatchPartition]) -> Iterator[Wait]:
    """Under `key_scope: feed`, a key may not go out beside a copy that stays published."""
    for published, landed, rows_that_left in moves:
        if _goes_out(plan, landed) and published not in plan.removals:
            why = "rows have moved here from {}, where they stay published" if rows_that_left else "{} has the same key"
            if published in settled:
                why = "{} has the same key, and is settled; delete the new row, or `withdraw` that partition"
            yield landed, "DUPLICATE_KEY", why.format(_named(published))


def waits_for_repeated_keys(
    plan: Plan, moves: Iterable[Move], repeats: Iterable[tuple[BatchPartition, BatchPartition]]
) -> Iterator[Wait]:
    """Of two partitions that would go out with one key, the one that has it published goes, or else the older."""
    published_first = {(move.published, move.landed) for move in moves}
    for pair in repeats:
        if all(_goes_out(plan, partition) for partition in pair):
            first, second = sorted(pair, key=lambda partition: _turn(plan, partition))
            if (second, first) in published_first:
                first, second = second, first
            yield second, "DUPLICATE_KEY", f"{_named(first)} has the same key"


def _goes_out(plan: Plan, partition: BatchPartition) -> bool:
    entry = plan.writes.get(partition) or plan.confirmed.get(partition)
    return entry is not None and entry.contents.row_count > 0


def _turn(plan: Plan, partition: BatchPartition) -> tuple[datetime, str]:
    entry = plan.writes.get(partition) or plan.confirmed[partition]
    return entry.manifest_created_at or datetime.min.replace(tzinfo=UTC), partition.batch_id


def _named(partition: BatchPartition) -> str:
    return f"{partition.tenant_id} on {partition.business_date} in batch {partition.batch_id}"
