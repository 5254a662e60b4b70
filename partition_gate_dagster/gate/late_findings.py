"""The findings that only a plan can show. Each round of them changes the plans, until none is left to add."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from partition_gate_dagster.evidence.records import Receipt
from partition_gate_dagster.gate.feed_run import FeedRun
from partition_gate_dagster.gate.moved_rows import (
    waits_for_departures,
    waits_for_published_keys,
    waits_for_repeated_keys,
)
from partition_gate_dagster.gate.planner import held_back
from partition_gate_dagster.ledger.batch_partition import WITH_DATE_AS_TEXT, BatchPartition, as_table

_VERDICT_OF = {"DUPLICATE_KEY": "rows", "ROWS_REMOVED": "completeness", "DELIVERY_INCOMPLETE": "completeness"}
_UNDO = "; if they are right, `withdraw --undo` lets them out"


class _Late(NamedTuple):
    # With no tenant and no date, the whole batch.
    partition: BatchPartition
    reason: str
    detail: str


def add_late_findings(runs: list[FeedRun]) -> bool:
    """Record those that are new, and say whether there were any."""
    added = 0
    for run in runs:
        waiting = (one for other in runs if other is not run for one in _waiting_for(other, run))
        added += _record(run, [*_for_keys(run), *waiting])
    # A finding is never taken back, so each of the rest waits for plans that the earlier ones no longer change.
    if added or sum(_record(run, _for_repeated_keys(run)) for run in runs):
        return True
    pairs = [(other, run) for run in runs for other in runs if other is not run]
    parted = [one for pair in pairs for one in (*_parted_from(*pair), *_withdrawn_from(*pair))]
    return sum(_record(run, _within(run, parted)) for run in runs) > 0 or _hold_deferred(runs) > 0


def _record(run: FeedRun, late: Iterable[_Late]) -> int:
    findings = [one.partition._asdict() | one._asdict() | {"verdict": _VERDICT_OF[one.reason]} for one in late]
    return run.db.execute("gate/record_late_findings.sql", gate_run_id=run.id, findings=findings) if findings else 0


def _hold_deferred(runs: list[FeedRun]) -> int:
    """A batch that one feed leaves to the next run may not go out in another.

    It is held in both, because a later finding can end the first feed's reason for leaving it.
    """
    late = [
        _Late(
            BatchPartition(batch_id, None, None),
            "DELIVERY_INCOMPLETE",
            f"in {other.tables.feed.name}, an older batch declares the same partition; choose one with `--batch`",
        )
        for other in runs
        for batch_id in other.deferred
        if any(batch_id in run.change.plan.batches for run in runs)
    ]
    return sum(_record(run, late) for run in runs)


def _for_keys(run: FeedRun) -> Iterator[_Late]:
    plan = run.change.plan
    superseded = {one.partition for one in run.judged if one.standing == "superseded"}
    yield from map(_Late._make, waits_for_departures(plan, run.moves, superseded))
    if run.tables.feed.settings.key_scope == "feed":
        settled = {one.partition for one in run.judged if one.standing == "settled"}
        yield from map(_Late._make, waits_for_published_keys(plan, run.moves, settled))
    else:
        yield from _shared_in_batch(run)


def _for_repeated_keys(run: FeedRun) -> Iterator[_Late]:
    return map(_Late._make, waits_for_repeated_keys(run.change.plan, run.moves, run.repeated_keys()))


def _shared_in_batch(run: FeedRun) -> Iterator[_Late]:
    """A key that has moved to another partition must not go out beside its old row, if that one stays."""
    plan, tables = run.change.plan, run.tables
    writing = [partition for partition, entry in plan.writes.items() if entry.contents.row_count]
    batch_ids = {partition.batch_id for partition in writing}
    staying = [
        holding.entry.partition
        for holding in run.holdings
        if holding.in_table.row_count
        and holding.entry.partition.batch_id in batch_ids
        # The census has already compared the keys of a confirmed partition with the others.
        and holding.entry.partition not in plan.confirmed
        and holding.entry.partition not in plan.removals
    ]
    if not staying or not tables.feed.settings.key:
        return
    with tables.inputs.reading():
        rows = run.db.rows(WITH_DATE_AS_TEXT, rows=tables.published.sharing_keys(writing, staying))
    for row in rows:
        detail = f"it shares a key with published rows of {row['other_tenant_id']} that stay"
        yield _Late(BatchPartition.of(row), "DUPLICATE_KEY", detail)


def _waiting_for(other: FeedRun, run: FeedRun) -> Iterator[_Late]:
    """Hold back in one feed of a delivery what another holds back for a reason of its own.

    A feed that is refused for the same partitions itself does not also blame the other.
    """
    theirs, ours = _own_receipts(other), _own_receipts(run)
    partitions: dict[str, list[BatchPartition]] = defaultdict(list)
    for judged in run.judged:
        if judged.is_judged:
            partitions[judged.partition.batch_id].append(judged.partition)
    for batch_id in sorted(set(run.batch_ids) & set(other.batch_ids) - set(other.deferred)):
        their, our = theirs[batch_id], ours.get(batch_id)
        if other.may_publish(their):
            already = set(held_back(our, partitions[batch_id])) if our else set()
            held = [one for one in held_back(their, partitions[batch_id]) if one not in already]
        elif our and not run.may_publish(our) and set() < _subjects(their) <= _subjects(our):
            held = []
        else:
            held = [BatchPartition(batch_id, None, None)]
        yield from (_Late(one, "DELIVERY_INCOMPLETE", _why_waiting(other, their)) for one in held)
        if our and their.final_decision.lets_out and _is_only_withdrawn(our):
            # The rest of the delivery is ready, so these rows may have been right all along.
            ready = f"{other.tables.feed.name} is ready, and waits for these withdrawn rows{_UNDO}"
            for finding in our.open_findings:
                yield _Late(
                    BatchPartition(batch_id, finding.tenant_id, finding.business_date), "DELIVERY_INCOMPLETE", ready
                )


def _own_receipts(run: FeedRun) -> dict[str | None, Receipt]:
    return {receipt.batch_id: receipt.without("DELIVERY_INCOMPLETE") for receipt in run.receipts}


def _subjects(receipt: Receipt) -> set[object]:
    """Return the partitions that its open findings name, and the reasons of those about the whole batch."""
    return {
        finding.reason if finding.tenant_id is None else (finding.tenant_id, finding.business_date)
        for finding in receipt.open_findings
    }


def _is_only_withdrawn(receipt: Receipt) -> bool:
    return {finding.reason for finding in receipt.open_findings} == {"WITHDRAWN"}


def _why_waiting(other: FeedRun, their: Receipt) -> str:
    name = other.tables.feed.name
    if _is_only_withdrawn(their):
        return f"{name} still has the rows that were withdrawn{_UNDO}"
    return f"{name} does not pass"


def _parted_from(other: FeedRun, run: FeedRun) -> Iterator[_Late]:
    """A restatement may not take a tenant and date in one feed while another batch keeps them in the other."""
    if run.tables.feed.settings.overlap != "replace" or other.tables.feed.settings.overlap == "append":
        return
    ours, theirs = run.change.plan, other.change.plan
    arriving = ours.writes.keys() - {holding.entry.partition for holding in run.holdings}
    arriving = {partition for partition in arriving if partition.batch_id not in other.deferred}
    if not arriving:
        return
    rows = run.db.rows("gate/holders.sql", feed=other.tables.feed.name, listed=as_table(arriving))
    staying = {BatchPartition.of(row): row["row_count"] for row in rows}
    after = {partition: count for partition, count in staying.items() if partition not in theirs.removals}
    after |= {partition: entry.contents.row_count for partition, entry in theirs.writes.items()}
    holders = {partition.place: (partition.batch_id, count) for partition, count in after.items()}
    they_have = {one.partition for one in other.judged}
    for partition in sorted(arriving - after.keys(), key=str):
        batch_id, count = holders.get(partition.place, (None, 0))
        if batch_id is not None and (count or partition in they_have):
            detail = (
                f"{other.tables.feed.name} would keep batch {batch_id} for {partition.tenant_id} on "
                f"{partition.business_date}, because its manifest lacks that line or is older; "
                "send it in a newer batch of every feed"
            )
            yield _Late(partition, "DELIVERY_INCOMPLETE", detail)


def _withdrawn_from(other: FeedRun, run: FeedRun) -> Iterator[_Late]:
    """A waiver lets a batch go out without its withdrawn rows, but not with that partition in the other feeds only."""
    for receipt in other.receipts:
        for finding in receipt.findings:
            partition = BatchPartition(str(receipt.batch_id), finding.tenant_id, finding.business_date)
            entry = run.change.plan.writes.get(partition)
            if finding.reason == "WITHDRAWN" and entry and entry.contents.row_count:
                detail = f"{other.tables.feed.name} still has the withdrawn rows of {partition.tenant_id}{_UNDO}"
                yield _Late(partition, "DELIVERY_INCOMPLETE", detail)


def _within(run: FeedRun, late: list[_Late]) -> Iterator[_Late]:
    """Give findings about the delivery as they apply to one feed: to the whole batch, or to partitions that it has."""
    if run.tables.feed.settings.publish == "partition":
        judged = {one.partition for one in run.judged if one.is_judged}
        yield from (one for one in late if one.partition in judged)
    else:
        first = {one.partition.batch_id: one for one in reversed(late)}
        yield from (one._replace(partition=BatchPartition(batch_id, None, None)) for batch_id, one in first.items())
