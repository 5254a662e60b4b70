"""The publishing transaction. It asks the ledger and the inputs again, and trusts nothing that its caller says."""

from dataclasses import asdict, dataclass, field

from psycopg2 import errorcodes

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.evidence.records import Publication
from partition_gate_dagster.ledger.catalog import columns_of
from partition_gate_dagster.ledger.database import Database, Row, WarehouseError
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.warehouses.postgres.inputs import Inputs, row_hash
from partition_gate_dagster.warehouses.postgres.published_table import column_conflicts, has_rows

_GAVE_WAY = (errorcodes.LOCK_NOT_AVAILABLE, errorcodes.SERIALIZATION_FAILURE, errorcodes.DEADLOCK_DETECTED)


@dataclass(frozen=True)
class Outcome:
    published: dict[str | None, Publication] = field(default_factory=dict)
    # No longer what was judged. Nothing of these went out.
    changed: list[str] = field(default_factory=list)


def publish(db: Database, feed: Feed, inputs: Inputs, gate_run_id: str, batch_ids: list[str]) -> Outcome:
    """Publish what the run's sealed judgements allow of these batches. The caller holds the feed's lock."""
    try:
        with db.snapshot(inputs.relations, feed.settings.timezone, writing=feed.published.relation):
            return _publish(db, feed, inputs, gate_run_id, batch_ids)
    except WarehouseError as error:
        if error.code in _GAVE_WAY:
            return Outcome(changed=batch_ids)
        raise


def _publish(db: Database, feed: Feed, inputs: Inputs, gate_run_id: str, batch_ids: list[str]) -> Outcome:
    landing, settings = inputs.landing, feed.settings
    if columns_of(db, landing.relation) != landing.columns or column_conflicts(db, feed, landing):
        return Outcome(changed=batch_ids)
    values = {"feed": feed.name, "gate_run_id": gate_run_id, "published": feed.published.relation}
    by_partition = settings.publish == "partition"
    cleared = db.column("warehouses/postgres/clear_batches", **values, batch_ids=batch_ids, by_partition=by_partition)
    if not cleared:
        return Outcome()
    changed = db.column("warehouses/postgres/drop_changed_batches", **values, **inputs.queries(cleared))
    batches = db.rows(
        "warehouses/postgres/plan_changes",
        **values,
        batch_ids=cleared,
        overlap=settings.overlap,
        row_hash=row_hash(landing.columns),
    )
    if not batches:
        return Outcome(changed=changed)
    first_load = not has_rows(db, feed)
    publication_id = db.value(
        "warehouses/postgres/start", **values, columns=[asdict(column) for column in landing.columns]
    )
    db.execute("warehouses/postgres/delete_rows", **values)
    if writing := [batch for batch in batches if batch["rows_written"]]:
        _copy_rows(db, feed, inputs, writing, publication_id)
        if first_load and not db.value(
            "warehouses/postgres/leads_an_index", relation=feed.published.relation.text, column="_gate_business_date"
        ):
            db.execute("warehouses/postgres/index_dates", **values)
    db.execute(
        "warehouses/postgres/record", **values, publication_id=publication_id, exclusive=settings.overlap != "append"
    )
    return Outcome(
        {batch["batch_id"]: Publication(publication_id=publication_id, **batch) for batch in batches}, changed
    )


def _copy_rows(db: Database, feed: Feed, inputs: Inputs, batches: list[Row], publication_id: int) -> None:
    judged = sum(batch["rows_written"] for batch in batches)
    copied = db.execute(
        "warehouses/postgres/copy_rows",
        published=feed.published.relation,
        landing=inputs.landing,
        scope=inputs.landing.batch.among([batch["batch_id"] for batch in batches]),
        every_partition=judged == sum(batch["landed_rows"] for batch in batches),
        publication_id=publication_id,
    )
    if copied != judged:
        raise GateError(
            f"{judged} rows were judged but {copied} were copied, so the publication was undone. "
            f"Look for a volatile expression in {feed.landing.label}, or a trigger on {feed.published.label}."
        )
