"""The changes by which published rows are withdrawn or erased, and how a feed that joins a delivery takes them over."""

from collections.abc import Collection
from dataclasses import asdict, dataclass

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.gate.mending import manifest_times
from partition_gate_dagster.gate.plan import EMPTY, Contents, Entry, Plan
from partition_gate_dagster.gate.publication import Change, publish
from partition_gate_dagster.gate.session import Session
from partition_gate_dagster.gate.withdrawn_rows import remember_rows
from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.ledger.database import Database, Row
from partition_gate_dagster.ledger.statement import Statement
from partition_gate_dagster.text import counted
from partition_gate_dagster.warehouses.interface import FeedTables
from partition_gate_dagster.warehouses.open_tables import tables_of


@dataclass(frozen=True)
class Signed:
    by: str
    reason: str
    dry_run: bool = False


def withdrawal(
    db: Database,
    tables: FeedTables,
    batch_id: str,
    signed: Signed,
    published: list[Row],
    unpublished: Collection[Row] = (),
) -> Change:
    """Take out a batch's `published` partitions, and keep the landed rows of the `unpublished` ones from going out.

    An unpublished one has its `landed_row_count` and `fingerprint`, and `is_place_free` if nothing stands there.
    """
    plan = Plan()
    for row in published:
        plan.remove(BatchPartition.of(row), "withdraw", row["row_count"])
    remember_rows(db, tables, plan.removals, published=True)
    landed = {BatchPartition.of(row): Contents(row["landed_row_count"], row["fingerprint"]) for row in unpublished}
    remember_rows(db, tables, landed, published=False)
    if free := [BatchPartition.of(row) for row in unpublished if row["is_place_free"]]:
        # It keeps its place, so that an older batch cannot take it.
        created_at = manifest_times(db, tables, {batch_id}).get(batch_id)
        plan.found = {
            partition: Entry(partition, "withdrawn", EMPTY, "unknown", None, created_at) for partition in free
        }
    partitions = [partition._asdict() for partition in plan.removals]
    partitions += [partition._asdict() | contents._asdict() for partition, contents in landed.items()]
    return Change(tables, plan, signature=withdrawal_record(tables, batch_id, signed, partitions, lifts=False))


def withdrawal_record(
    tables: FeedTables, batch_id: str, signed: Signed, partitions: list[Row], *, lifts: bool
) -> Statement:
    values = {"feed": tables.feed.name, "batch_id": batch_id, "lifts": lifts, "signed": asdict(signed)}
    return Statement("gate/record_withdrawal.sql", values | {"partitions": partitions})


def erasure(db: Database, tables: FeedTables, tenant: str, signed: Signed) -> tuple[Change, int]:
    """Return the change, and how many rows the tenant had that someone put in by hand. Those are removed at once.

    The table is read as well as the ledger, so that no row stays for want of a record.
    """
    feed, plan = tables.feed, Plan()
    for row in db.rows("gate/rows_of_tenant.sql", feed=feed.name, tenant=tenant, holdings=tables.published.holdings()):
        plan.remove(BatchPartition.of(row), "erase", row["row_count"])
    by_hand = tables.published.erase_unmarked(tenant, dry_run=signed.dry_run)
    values = {"feed": feed.name, "tenant": tenant, "rows": plan.rows_removed + by_hand, "signed": asdict(signed)}
    signature = Statement("gate/record_erasure.sql", values | {"delivery": feed.settings.delivery})
    return Change(tables, plan, signature=signature), by_hand


def share_take_backs(session: Session) -> None:
    """Apply to each feed of a delivery the erasures and withdrawals that the others had before it joined them."""
    db, names = session.db, [tables.feed.name for tables in session.feeds]
    for place, tables in enumerate(session.feeds if len(names) > 1 else ()):
        feed = tables.feed
        for row in db.rows("gate/erasures_to_share.sql", feed=feed.name, feeds=names):
            _share_erasure(session, tables, row)
            # Its queries were written before the tenant was to be left out of them.
            session.feeds[place] = tables_of(db, feed)
        for row in db.rows("gate/withdrawals_to_share.sql", feed=feed.name, feeds=names):
            signed = Signed(row["withdrawn_by"], row["reason"])
            change = withdrawal(db, session.feeds[place], row["batch_id"], signed, row["partitions"])
            publish(db, [change])
            taken = f"{counted(change.plan.rows_removed, 'row')} of batch {row['batch_id']}"
            session.notify([f"Withdrew {taken} from {feed.name}, as {signed.by} had from the rest of its delivery."])


def _share_erasure(session: Session, tables: FeedTables, row: Row) -> None:
    db, feed, tenant, by = session.db, tables.feed, row["tenant_id"], row["erased_by"]
    if row["delivery"] != feed.settings.delivery:
        # An erasure is permanent, so an edit to the settings does not extend it to rows that nobody meant.
        trial, by_hand = erasure(db, tables, tenant, Signed(by, row["reason"], dry_run=True))
        if trial.plan.rows_removed or by_hand:
            raise UsageError(
                f"Tenant {tenant} was erased from feed `{row['feed']}`, but `{feed.name}` of the same delivery has its "
                f"rows. Erase it there too, with `partition-gate erase --feed {feed.name} --tenant TENANT --by NAME "
                "--reason TEXT`; or take the feed out of the delivery."
            )
    change, by_hand = erasure(db, tables, tenant, Signed(by, row["reason"]))
    publish(db, [change])
    rows = counted(change.plan.rows_removed + by_hand, "row")
    session.notify([f"Erased tenant {tenant} from {feed.name} ({rows}), as {by} had from the rest of its delivery."])
