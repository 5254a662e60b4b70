"""`withdraw` and `erase`: a named person takes published rows back, from every feed of a delivery at once."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date

from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.gate.mending import bring_into_step
from partition_gate_dagster.gate.publication import publish
from partition_gate_dagster.gate.request import Progress, silent
from partition_gate_dagster.gate.session import Session, open_session
from partition_gate_dagster.gate.take_backs import Signed, erasure, withdrawal, withdrawal_record
from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.ledger.database import Database, Row, WarehouseError
from partition_gate_dagster.ledger.statement import execute_all
from partition_gate_dagster.operations.signatures import require_consumer
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.warehouses.interface import FeedTables


@dataclass(frozen=True)
class TakenBack:
    """One partition that was withdrawn, erased or let back in; or, in a dry run, would be."""

    feed: str
    batch_id: str
    tenant_id: str | None
    business_date: str | None
    row_count: int


def withdraw(
    project: Project,
    feed: Feed,
    batch_id: str,
    signed: Signed,
    *,
    tenants: Collection[str] = (),
    business_date: date | None = None,
    undo: bool = False,
    progress: Progress = silent,
) -> list[TakenBack]:
    """Take the selection's rows out, and keep the same rows from going out again. With `undo`, lift that ban."""
    with _session(project, feed, "withdraw", signed, progress) as session:
        db, selection = session.db, {"batch_id": batch_id, "tenants": tenants, "business_date": business_date}
        found = [
            (
                tables,
                db.rows("operations/withdrawable.sql", feed=tables.feed.name, lifts=undo, **selection),
                [] if undo else _unpublished(db, tables, batch_id, selection),
            )
            for tables in session.feeds
        ]
        taken = [
            TakenBack(row["feed"], *BatchPartition.of(row), row["row_count"])
            for _, published, unpublished in found
            for row in (*published, *unpublished)
        ]
        unmatched = sorted(set(tenants) - {str(one.tenant_id) for one in taken})
        if unmatched or not taken:
            tenant = f" for tenant {unmatched[0]}" if unmatched else ""
            raise UsageError(
                f"Batch {batch_id} has nothing {'withdrawn' if undo else 'published'}{tenant} in that selection."
            )
        if signed.dry_run:
            return taken
        if undo:
            lifted = [(tables, [BatchPartition.of(row)._asdict() for row in rows]) for tables, rows, _ in found if rows]
            with db.transaction():
                execute_all(db, [withdrawal_record(one, batch_id, signed, rows, lifts=True) for one, rows in lifted])
        else:
            publish(db, [withdrawal(db, tables, batch_id, signed, *rows) for tables, *rows in found if any(rows)])
        return taken


def erase(project: Project, feed: Feed, tenant: str, signed: Signed, progress: Progress = silent) -> list[TakenBack]:
    """Take all of a tenant's rows out. From then on the gate sees nothing of that tenant in its inputs."""
    with _session(project, feed, "erase", signed, progress) as session:
        db = session.db
        known = db.value(
            "operations/knows_tenant.sql", feeds=[tables.feed.name for tables in session.feeds], tenant=tenant
        )
        if not known and not any(_has_tenant(db, tables, tenant) for tables in session.feeds):
            raise UsageError(
                f"The gate has never judged a partition of tenant {tenant} in feed `{feed.name}`, and none is declared "
                "or has landed."
            )
        changes, taken = [], []
        for tables in session.feeds:
            change, by_hand = erasure(db, tables, tenant, signed)
            changes.append(change)
            taken += [TakenBack(tables.feed.name, *one.partition, one.rows) for one in change.plan.removals.values()]
            taken += [TakenBack(tables.feed.name, "(no batch)", tenant, None, by_hand)] if by_hand else []
        if not signed.dry_run:
            publish(db, changes)
        return taken


@contextmanager
def _session(project: Project, feed: Feed, verb: str, signed: Signed, progress: Progress) -> Iterator[Session]:
    feeds = project.delivery_of(feed)
    for one in feeds:
        require_consumer(one, verb, signed.by, signed.reason)
    with open_session(project, feeds, progress) as session:
        for tables in session.feeds:
            if hidden := tables.inputs.hidden_rows():
                raise GateError(hidden[0])
            if not signed.dry_run:
                session.notify(bring_into_step(session.db, tables, thoroughly=True))
        yield session


def _unpublished(db: Database, tables: FeedTables, batch_id: str, selection: Mapping[str, object]) -> list[Row]:
    """Published rows must be withdrawable even while the landing table cannot be read."""
    feed, inputs = tables.feed, tables.inputs
    try:
        with inputs.reading():
            return db.rows(
                "operations/unpublished_partitions.sql",
                feed=feed.name,
                landed=inputs.landed([batch_id], inputs.columns),
                exclusive=feed.settings.overlap != "append",
                **selection,
            )
    except (UsageError, WarehouseError) as error:
        if isinstance(error, WarehouseError) and not error.is_bad_value:
            raise
        return []


def _has_tenant(db: Database, tables: FeedTables, tenant: str) -> bool:
    """A ledger that was restored may be older than the tenant."""
    inputs = tables.inputs
    with inputs.reading():
        return bool(
            db.value("operations/has_tenant.sql", tenant=tenant, declared=inputs.declared(), landed=inputs.landed())
        )
