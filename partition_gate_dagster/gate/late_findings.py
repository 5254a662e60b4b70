"""The findings that only a plan can show. Each round of them changes the plans, until none is left to add."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from partition_gate_dagster.gate.feed_run import FeedRun
from partition_gate_dagster.gate.planner import held_back
from partition_gate_dagster.ledger.batch_partition import BatchPartition


class _Late(NamedTuple):
    # With no tenant and no date, the whole batch.
    partition: BatchPartition
    verdict: str
    reason: str
    detail: str


def add_late_findings(runs: list[FeedRun]) -> bool:
    """Record those that are new, and say whether there were any."""
    added = 0
    for run in runs:
        late = [*_shared_keys(run), *(one for other in runs if other is not run for one in _waiting_for(other, run))]
        if late:
            findings = [one.partition._asdict() | one._asdict() for one in late]
            added += run.db.execute("gate/record_late_findings", gate_run_id=run.id, findings=findings)
    return added > 0


def _shared_keys(run: FeedRun) -> Iterator[_Late]:
    """A key that has moved to another partition must not go out beside its old row, if that one stays."""
    plan, tables = run.change.plan, run.tables
    writing = [partition for partition, entry in plan.writes.items() if entry.contents.row_count]
    batch_ids = {partition.batch_id for partition in writing}
    staying = [
        holding.entry.partition
        for holding in run.holdings
        if holding.in_table.row_count
        and holding.entry.partition.batch_id in batch_ids
        # The census has held the keys of a confirmed partition against the others already.
        and holding.entry.partition not in plan.confirmed
        and holding.entry.partition not in plan.removals
    ]
    if not staying or not tables.feed.settings.key:
        return
    with tables.inputs.reading():
        rows = run.db.rows("gate/with_date_as_text", rows=tables.published.sharing_keys(writing, staying))
    for row in rows:
        detail = f"it shares a key with published rows of {row['other_tenant_id']} that stay"
        yield _Late(BatchPartition.of(row), "rows", "DUPLICATE_KEY", detail)


def _waiting_for(other: FeedRun, run: FeedRun) -> Iterator[_Late]:
    """Hold back in one feed of a delivery what is held back in another, for a reason of that feed's own."""
    name = other.tables.feed.name
    theirs = {receipt.batch_id: receipt.without("DELIVERY_INCOMPLETE") for receipt in other.receipts}
    ours: dict[str, list[BatchPartition]] = defaultdict(list)
    for judged in run.judged:
        if not judged.excused:
            ours[judged.partition.batch_id].append(judged.partition)
    for batch_id in run.batch_ids:
        receipt = theirs.get(batch_id)
        if receipt is None or not other.may_publish(receipt):
            held = [BatchPartition(batch_id, None, None)]
        else:
            held = list(held_back(receipt, ours[batch_id]))
        yield from (_Late(one, "completeness", "DELIVERY_INCOMPLETE", f"{name} does not pass") for one in held)
