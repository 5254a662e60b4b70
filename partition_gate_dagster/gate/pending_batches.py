"""Whether anything has happened to a feed that calls for a gate run. It needs no dbt and reads no landing row."""

from dataclasses import dataclass

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.gate.cancelled import newly_gone_batches
from partition_gate_dagster.gate.refusals import standing_refusals
from partition_gate_dagster.gate.selection import SurveyedBatch, overdue_manifest, survey
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.project.digests import digest
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.warehouses.open_tables import tables_of


@dataclass(frozen=True)
class PendingBatches:
    # Empty where the feed as a whole must be looked at.
    batch_ids: list[str]
    # It stays the same until something changes, so that a sensor does not repeat a run that achieved nothing.
    digest: str
    # A deadline passed, or a batch may now be whole.
    urgent: bool


def pending_batches(db: Database, feed: Feed) -> PendingBatches | None:
    try:
        inputs = tables_of(db, feed).inputs
        batches = survey(db, feed, inputs, [])
        still_open = [batch.batch_id for batch in batches if batch.is_open and not batch.changed]
        refusals = standing_refusals(db, feed, inputs, still_open) if still_open else []
    except (UsageError, WarehouseError) as error:
        if isinstance(error, WarehouseError) and not error.is_bad_value:
            raise
        # Ask for a run. It will build a missing control model, judge the readable batches, or report the error.
        return PendingBatches([], digest(str(error)), urgent=False)
    outdated = {refusal.batch_id for refusal in refusals if refusal.grounds_have_changed}
    concerned = [batch for batch in batches if batch.batch_id in outdated or _calls_for_a_run(batch)]
    alarm = overdue_manifest(db, feed, batches)
    standing = db.value(
        "select exists(select from {{ ledger }}.batch_status where feed = {{ feed }} and batch_id is null) as stands",
        feed=feed.name,
    )
    new_alarm = alarm is not None and not standing
    # Only a run over the whole feed can tell whether such a batch still owes anything.
    gone = newly_gone_batches(db, feed.name, [batch.batch_id for batch in batches])
    if not (concerned or new_alarm or gone):
        return None
    batch_ids = [batch.batch_id for batch in concerned]
    with inputs.reading(landing=False):
        queries = {"declared": inputs.declared(batch_ids), "completed": inputs.completed(batch_ids)}
        whole = db.value("gate/any_fully_completed.sql", **queries)
    states = [(b.batch_id, b.digests, None if b.final_decision == "UNKNOWN" else b.judged_at) for b in concerned]
    return PendingBatches(
        [] if new_alarm or standing or gone else batch_ids,
        digest([states, alarm, gone]),
        urgent=new_alarm or whole or any(batch.fell_due for batch in concerned),
    )


def _calls_for_a_run(batch: SurveyedBatch) -> bool:
    """An unchanged refusal needs no run. A batch whose last run ended undecided, or before publishing, needs one."""
    unfinished = batch.is_open and batch.final_decision in ("UNKNOWN", "PUBLISH", "ADOPT")
    return batch.changed or batch.fell_due or unfinished
