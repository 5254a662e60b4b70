"""`withdraw` and `erase`: a named person takes published rows back, from every feed of a delivery at once."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import date

from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.evidence.records import Cause
from partition_gate_dagster.gate.mending import bring_into_step
from partition_gate_dagster.gate.plan import Plan
from partition_gate_dagster.gate.publication import Change, publish
from partition_gate_dagster.gate.request import Progress, silent
from partition_gate_dagster.gate.session import Session, open_session
from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.statement import Statement, execute_all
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


@dataclass(frozen=True)
class Signed:
    by: str
    reason: str
    dry_run: bool = False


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
        db = session.db
        selection = {"batch_id": batch_id, "tenants": tenants, "business_date": business_date, "lifts": undo}
        found = {
            tables.feed.name: [
                TakenBack(**row) for row in db.rows("operations/withdrawable", feed=tables.feed.name, **selection)
            ]
            for tables in session.feeds
        }
        taken = [one for of_feed in found.values() for one in of_feed]
        unmatched = sorted(set(tenants) - {str(one.tenant_id) for one in taken})
        if unmatched or not taken:
            tenant = f" for tenant {unmatched[0]}" if unmatched else ""
            raise UsageError(
                f"Batch {batch_id} has nothing {'withdrawn' if undo else 'published'}{tenant} in that selection."
            )

        signatures = {}
        for name in filter(found.get, found):
            partitions = [_partition(one)._asdict() for one in found[name]]
            values = {"feed": name, "batch_id": batch_id, "lifts": undo, "signed": asdict(signed)}
            signatures[name] = Statement("operations/record_withdrawal", values | {"partitions": partitions})
        if signed.dry_run:
            return taken
        if undo:
            with db.transaction():
                execute_all(db, signatures.values())
        else:
            _remove(session, found, "withdraw", signatures)
        return taken


def erase(project: Project, feed: Feed, tenant: str, signed: Signed, progress: Progress = silent) -> list[TakenBack]:
    """Take all of a tenant's rows out. From then on the gate sees nothing of that tenant in its inputs."""
    with _session(project, feed, "erase", signed, progress) as session:
        db = session.db
        values = {"feeds": [tables.feed.name for tables in session.feeds], "tenant": tenant}
        if not db.value("operations/knows_tenant", **values):
            raise UsageError(f"The gate has never judged a partition of tenant {tenant} in feed `{feed.name}`.")
        found = {tables.feed.name: _rows_of_tenant(db, tables, tenant) for tables in session.feeds}
        signatures = {}
        for name, taken in found.items():
            rows = sum(one.row_count for one in taken)
            signatures[name] = Statement(
                "operations/record_erasure", {"feed": name, "tenant": tenant, "rows": rows, "signed": asdict(signed)}
            )
        if not signed.dry_run:
            _remove(session, found, "erase", signatures)
        return [one for of_feed in found.values() for one in of_feed]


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
                session.notify(bring_into_step(session.db, tables))
        yield session


def _rows_of_tenant(db: Database, tables: FeedTables, tenant: str) -> list[TakenBack]:
    """The table is asked as well as the ledger, so that no row stays for want of a record."""
    holdings = tables.published.holdings()
    rows = db.rows("operations/rows_of_tenant", feed=tables.feed.name, tenant=tenant, holdings=holdings)
    return [TakenBack(**row) for row in rows]


def _remove(
    session: Session, found: dict[str, list[TakenBack]], cause: Cause, signatures: dict[str, Statement]
) -> None:
    changes = [Change(tables, Plan(), signature=signatures.get(tables.feed.name)) for tables in session.feeds]
    for change in changes:
        for one in found[change.tables.feed.name]:
            change.plan.remove(_partition(one), cause, one.row_count)
    publish(session.db, changes)


def _partition(one: TakenBack) -> BatchPartition:
    return BatchPartition(one.batch_id, one.tenant_id, one.business_date)
