"""Batches that have gone from the inputs and hold nothing: cancelled ones, mistyped ones, and those still owed."""

from collections.abc import Collection

from partition_gate_dagster.gate.context import Context
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.text import listed
from partition_gate_dagster.warehouses.interface import FeedTables


def leave_out_cancelled(context: Context, batch_ids: Collection[str] | None) -> set[str]:
    """Return those of the batches that owe nothing: `authorize` cancelled them, or all their tenants were erased.

    They are not judged, and no status shows them. With no `batch_ids`, look among all that a status still shows.
    """
    session, tables = context.session, context.tables
    why = {} if context.obstacles else _cancelled(session.db, tables, batch_ids)
    were_refused = [] if context.request.audit_only else retire(session.db, tables.feed.name, why)
    worth_saying = sorted({*were_refused, *(why.keys() & set(context.request.batch_ids))})
    session.notify(
        [f"Batch {one} of {tables.feed.name} owes nothing and is not judged: {why[one]}." for one in worth_saying]
    )
    return set(why)


def review_gone_batches(context: Context, present: list[str]) -> None:
    """Retire the batches that are not `present` and owe nothing, and name those that are still owed."""
    db, feed = context.session.db, context.tables.feed.name
    leave_out_cancelled(context, None)
    delivery = context.tables.feed.settings.delivery
    db.execute("gate/retire_batches.sql", feed=feed, delivery=delivery, present_batch_ids=present)
    if still := _gone_batches(db, feed, present, judged_with_manifest=False):
        advice = "Have it supplied again; or, if the batch was called off, cancel it with `partition-gate authorize`."
        context.session.notify([f"{feed} is still owed {listed(still, 'batch')}, whose manifest has gone. {advice}"])


def newly_gone_batches(db: Database, feed: str, present: list[str]) -> list[str]:
    """Return the batches that hold nothing and are not `present`, though they had a manifest when last judged."""
    return _gone_batches(db, feed, present, judged_with_manifest=True)


def _gone_batches(db: Database, feed: str, present: list[str], *, judged_with_manifest: bool) -> list[str]:
    return db.column("gate/gone_batches.sql", feed=feed, present_batch_ids=present, has_manifest=judged_with_manifest)


def _cancelled(db: Database, tables: FeedTables, batch_ids: Collection[str] | None) -> dict[str, str]:
    """Say why each is cancelled. A batch no longer is once a manifest line or a row arrives for it."""
    rows = db.rows("gate/cancelled_batches.sql", feed=tables.feed.name, batch_ids=batch_ids)
    if not rows:
        return {}
    why, inputs = {row["batch_id"]: row["why"] for row in rows}, tables.inputs
    try:
        with inputs.reading():
            present = db.column(
                "gate/present_batches.sql", declared=inputs.declared(set(why)), landed=inputs.landed(set(why))
            )
    except WarehouseError as error:
        if not error.is_bad_value:
            raise
        return {}
    return {batch_id: why[batch_id] for batch_id in why.keys() - set(present)}


def retire(db: Database, feed: str, batch_ids: Collection[str]) -> list[str]:
    """End the standing judgements of these batches, so that no status shows them. Return those that were refusals."""
    return db.column("gate/retire_judgements.sql", feed=feed, batch_ids=list(batch_ids)) if batch_ids else []
