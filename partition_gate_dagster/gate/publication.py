"""Carries out plans. Every change to a published table comes through here, with its record in the ledger."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.evidence.records import Publication, Removed
from partition_gate_dagster.gate.plan import EMPTY, Contents, Entry, Plan
from partition_gate_dagster.ledger.batch_partition import WITH_DATE_AS_TEXT, BatchPartition
from partition_gate_dagster.ledger.database import Database, Row
from partition_gate_dagster.ledger.statement import Statement
from partition_gate_dagster.warehouses.interface import FeedTables


class NotClearedError(GateError):
    """The ledger does not, or no longer does, allow some batch of the plan out."""


@dataclass(frozen=True)
class Change:
    tables: FeedTables
    plan: Plan
    # The sealed run that judged the rows to be written. A plan that writes none needs no run.
    gate_run_id: str | None = None
    # The plan writes every row that has landed in the batches that it writes to.
    all_landed: bool = False
    # Records who asked for the change. It is run with the change's own record, and before it.
    signature: Statement | None = None


def publish(db: Database, changes: Sequence[Change]) -> list[int]:
    """Apply the plans in one transaction. Return each one's publication id.

    The caller holds each feed's lock, and the pin if rows are to be written. The ledger is checked again here
    for what may be published, so that no caller can publish a refused batch.
    """
    for change in changes:
        if change.plan.writes and change.gate_run_id is None:
            raise NotClearedError("No row can be published without a sealed gate run.")
        if change.plan.batches:
            change.tables.published.keep_views()
            change.tables.published.make_room_for(
                [one for one, entry in change.plan.writes.items() if entry.contents.row_count]
            )
    ids = [_start(db, change) for change in changes]
    first, *others = (change.tables.published for change in changes)
    following = [change.tables.published for change in changes if change.plan.batches]
    with first.writing(others, following):
        for change, publication_id in zip(changes, ids, strict=True):
            plan = change.plan
            change.tables.published.apply(
                publication_id,
                remove={one.partition: one.rows for one in plan.removals.values() if one.rows},
                copy={one.partition: rows for one in plan.writes.values() if (rows := one.contents.row_count)},
                all_landed=change.all_landed,
                record=_record(change, publication_id),
            )
            if plan.writes and not change.tables.inputs.is_repeatable:
                _require_copied_as_judged(db, change)
    return ids


def summaries(plan: Plan, publication_id: int) -> dict[str | None, Publication]:
    """Say what the plan did for each of its batches."""
    counts: Counter[tuple[str, str]] = Counter()
    for partition, entry in plan.writes.items():
        counts[partition.batch_id, "partitions_written"] += 1
        counts[partition.batch_id, "rows_written"] += entry.contents.row_count
    counts.update((partition.batch_id, "partitions_kept") for partition in plan.kept)
    removed: dict[str | None, dict[tuple[str, str], Removed]] = {batch_id: {} for batch_id in plan.batches}
    for partition, cause, rows, by_batch in plan.removals.values():
        counts[partition.batch_id, "partitions_withdrawn"] += cause != "corrected"
        counts[str(by_batch), "rows_removed"] += rows
        so_far = removed[by_batch].get((partition.batch_id, cause))
        removed[by_batch][partition.batch_id, cause] = Removed(
            batch_id=partition.batch_id,
            cause=cause,
            partitions=1 + (so_far.partitions if so_far else 0),
            rows=rows + (so_far.rows if so_far else 0),
        )
    names = ("partitions_written", "partitions_withdrawn", "partitions_kept", "rows_written", "rows_removed")
    return {
        batch_id: Publication(
            publication_id=publication_id,
            whole=whole,
            removed=list(removed[batch_id].values()),
            **{name: counts[batch_id, name] for name in names},
        )
        for batch_id, whole in plan.batches.items()
    }


def _start(db: Database, change: Change) -> int:
    tables, plan = change.tables, change.plan
    fingerprinted = plan.batches or plan.found
    publication_id: int | None = db.value(
        "gate/start_publication.sql",
        feed=tables.feed.name,
        gate_run_id=change.gate_run_id,
        batch_ids={*plan.batches, *(partition.batch_id for partition in plan.writes)},
        whole_batch_ids=[batch_id for batch_id, whole in plan.batches.items() if whole],
        by_partition=tables.feed.settings.publish == "partition",
        columns=[asdict(column) for column in tables.inputs.columns] if fingerprinted else [],
        after=max([tables.published.last_publication_id() or 0, *(e.publication_id or 0 for e in plan.found.values())]),
    )
    if publication_id is None:
        raise NotClearedError("A waiver ended between judgement and publication, so nothing was published.")
    return publication_id


def _require_copied_as_judged(db: Database, change: Change) -> None:
    """A foreign table or a view can give the copy other rows than it gave the census."""
    tables, writes = change.tables, change.plan.writes
    holdings = tables.published.holdings(writes, tables.inputs.columns)
    rows = db.stream(WITH_DATE_AS_TEXT, rows=holdings)
    copied = {BatchPartition.of(row): Contents(row["row_count"], row["fingerprint"]) for row in rows}
    for partition, entry in writes.items():
        if copied.get(partition, EMPTY) != entry.contents:
            raise GateError(
                f"{tables.feed.landing.label} gave other rows for {partition.tenant_id} on {partition.business_date} "
                "than those that were judged. No snapshot covers a foreign table, or a function such as now() or "
                "random() in a view. Run again once its source is at rest, or gate a table that holds a copy of it."
            )


def _record(change: Change, publication_id: int) -> list[Statement]:
    plan, feed = change.plan, change.tables.feed
    entries = {"written": plan.writes, "confirmed": plan.confirmed, "found": plan.found}
    values = {
        "feed": feed.name,
        "gate_run_id": change.gate_run_id,
        "publication_id": publication_id,
        "exclusive": feed.settings.overlap != "append",
        "batches": plan.batches,
        "entries": [_as_row(entry) | {"how": how} for how, listed in entries.items() for entry in listed.values()],
        "removals": [
            one.partition._asdict() | {"cause": one.cause, "rows": one.rows} for one in plan.removals.values()
        ],
        "kept": [partition._asdict() for partition in plan.kept],
    }
    record = Statement("gate/record_publication.sql", values)
    return [change.signature, record] if change.signature else [record]


def _as_row(entry: Entry) -> Row:
    row = entry._asdict()
    return {**row.pop("partition")._asdict(), **row.pop("contents")._asdict(), **row}
