"""Notices that the published table or the ledger was restored from a backup, and brings the two into step.

The ledger is made to say what the table holds, and each batch that differed is open again, so that a run can
publish what is lacking. Rows are removed only if the ledger shows that they were removed before.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from partition_gate_dagster.evidence.records import Cause
from partition_gate_dagster.gate.holdings import contents_in_table, entry_of
from partition_gate_dagster.gate.plan import Contents, Entry, Plan
from partition_gate_dagster.gate.publication import Change, publish
from partition_gate_dagster.ledger.batch_partition import BatchPartition, as_table
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.text import counted
from partition_gate_dagster.warehouses.interface import FeedTables


class Compared(NamedTuple):
    """A partition as the ledger has it, and as the table does."""

    partition: BatchPartition
    recorded: Entry | None
    rows: int = 0
    publication_id: int = 0
    # Why those rows were removed, if the ledger knows that they were.
    removed_for: Cause | None = None


def plan_mending(compared: Iterable[Compared], *, exclusive: bool) -> Plan:
    """`compared` has every batch's partition for each tenant and date on which the ledger and the table differ."""
    plan = Plan()
    standing: dict[object, list[Compared]] = defaultdict(list)
    for one in compared:
        recorded, partition = one.recorded, one.partition
        if recorded and not one.rows:
            if recorded.contents.row_count:
                plan.remove(partition, "lost", 0)
            else:
                standing[partition.place].append(one._replace(publication_id=recorded.publication_id or 0))
        elif recorded and (recorded.contents.row_count, recorded.publication_id) == (one.rows, one.publication_id):
            standing[partition.place].append(one)
        elif one.removed_for:
            plan.remove(partition, one.removed_for, one.rows)
        else:
            # This ledger has not verified these rows, so they are `adopted` until they are judged again.
            known = recorded or Entry(partition, "adopted", Contents(0, None))
            contents = Contents(one.rows, None)
            plan.found[partition] = known._replace(
                state="adopted", contents=contents, publication_id=one.publication_id
            )
            standing[partition.place].append(one)
    for rivals in standing.values() if exclusive else ():
        # If the ledger records all of them, they were published under `overlap: append` and all stay.
        if all(one.recorded for one in rivals):
            continue
        newest = max(one.publication_id for one in rivals)
        for older in rivals:
            if older.publication_id < newest:
                plan.found.pop(older.partition, None)
                plan.remove(older.partition, "restated", older.rows)
    return plan


def bring_into_step(db: Database, tables: FeedTables, *, thoroughly: bool = False) -> list[str]:
    """Repair what differs, and return notices. The whole table is read only if a quick check fails, or if asked."""
    feed, published = tables.feed, tables.published
    exists = published.exists()
    last = db.value("select last_publication_id from {{ ledger }}.feed where feed = {{ feed }}", feed=feed.name)
    mark = published.last_publication_id()
    if mark and mark == last and not thoroughly:
        newest = [BatchPartition.of(row) for row in db.rows("gate/newest_changes.sql", feed=feed.name)]
        if not _compare(db, tables, newest):
            return []
    plan = plan_mending(_compare(db, tables, None), exclusive=feed.settings.overlap != "append")
    if plan.found:
        _complete_found(db, tables, plan)
    if plan.found or plan.removals or (exists and mark != last):
        publish(db, [Change(tables, plan)])
    return _notices(feed.published.label, plan, ledger_is_older=(mark or 0) > (last or 0)) + _erase_again(db, tables)


def _erase_again(db: Database, tables: FeedTables) -> list[str]:
    """Rows that were put in by hand have no record, and can come back with a restore too."""
    erased = db.column(
        "select distinct tenant_id from {{ ledger }}.erasure where feed = {{ feed }}", feed=tables.feed.name
    )
    rows = sum(tables.published.erase_unmarked(tenant, dry_run=False) for tenant in erased)
    table = tables.feed.published.label
    return [f"Removed {counted(rows, 'row')} of erased tenants that had been put into {table} by hand."] if rows else []


def _compare(db: Database, tables: FeedTables, among: list[BatchPartition] | None) -> list[Compared]:
    with db.snapshot([]):
        rows = db.rows(
            "gate/out_of_step.sql",
            feed=tables.feed.name,
            holdings=tables.published.holdings(among),
            among=None if among is None else as_table(among),
        )
    return [
        Compared(
            BatchPartition.of(row),
            entry_of(row) if row["state"] else None,
            row["table_rows"],
            row["table_publication_id"],
            row["removed_for"],
        )
        for row in rows
    ]


def manifest_times(db: Database, tables: FeedTables, batch_ids: Collection[str]) -> dict[str, datetime]:
    """Say when each batch's manifest was made, where it says so and can be read."""
    try:
        with tables.inputs.reading(landing=False):
            rows = db.rows("gate/manifest_times.sql", declared=tables.inputs.declared(batch_ids))
    except WarehouseError as error:
        if not error.is_bad_value:
            raise
        return {}
    return {row["batch_id"]: row["created_at"] for row in rows}


def _complete_found(db: Database, tables: FeedTables, plan: Plan) -> None:
    """Fingerprint what was found, and date it by its manifest, so that no older batch can take its place."""
    contents = contents_in_table(db, tables, plan.found)
    dates = manifest_times(db, tables, {partition.batch_id for partition in plan.found})
    for partition, entry in plan.found.items():
        created_at = entry.manifest_created_at if entry.manifest_revision else dates.get(partition.batch_id)
        plan.found[partition] = entry._replace(
            contents=contents[partition], manifest_created_at=created_at or entry.manifest_created_at
        )


def _notices(table: str, plan: Plan, *, ledger_is_older: bool) -> list[str]:
    lost = sum(removal.cause == "lost" for removal in plan.removals.values())
    facts = {
        f"it lacked {counted(lost, 'published partition')}": lost,
        f"it had {counted(len(plan.found), 'partition')} other than as recorded": plan.found,
        f"it had {counted(plan.rows_removed, 'row')} that had been taken out, and now are again": plan.rows_removed,
        "the ledger is the older, so repeat any authorize, waive, withdraw or erase since its backup": ledger_is_older,
    }
    if not any(facts.values()):
        return []
    return [
        f"{table} was out of step with the ledger, as after a restore: {'; '.join(f for f in facts if facts[f])}. "
        "The ledger now says what the table holds, and `run` or `sweep` judges those batches again."
    ]
