"""What a sensor's tick does for one feed: show the ledger in Dagster, and decide whether to start a run."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import dagster as dg
from psycopg2.errorcodes import LOCK_NOT_AVAILABLE

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.gate.pending_batches import PendingBatches, pending_batches
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.ledger.faults import Fault
from partition_gate_dagster.orchestration.drift import correct_notes
from partition_gate_dagster.orchestration.event_log import EventLog
from partition_gate_dagster.orchestration.gated_feed import GatedFeed
from partition_gate_dagster.orchestration.liveness import if_free, run_in_flight
from partition_gate_dagster.orchestration.mirror import Mirror, mirror_lock
from partition_gate_dagster.orchestration.summaries import record_summaries
from partition_gate_dagster.project.digests import digest
from partition_gate_dagster.text import counted

TICK_SECONDS = 15
# Dagster gives a tick 60 seconds. A long history is recorded over several ticks.
RECORDING_SECONDS = 20
# Tenants that trickle in start at most this many runs in this long, unless a batch is whole or falls due.
MOST_RUNS, PER = 5, timedelta(minutes=30)
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 30, 3600
_PENDING_TAG = "partition_gate/pending"


@dataclass(frozen=True)
class FeedWatch:
    context: dg.SensorEvaluationContext
    gated: GatedFeed
    db: Database

    def repair_picture(self) -> None:
        """Look for what was wiped or deleted in Dagster, so that `show_ledger` records it again."""
        with if_free(self.db, mirror_lock(self.gated)) as free:
            if free:
                log = EventLog(self.context.instance, self.gated)
                self.context.update_cursor(correct_notes(log, self.gated, self.db, self.context.cursor))

    def show_ledger(self, seconds: float = RECORDING_SECONDS) -> bool:
        """Record what the command line decided and what time has changed. Return whether all of it was recorded."""
        with if_free(self.db, mirror_lock(self.gated)) as free:
            if not free:
                return False
            log = EventLog(self.context.instance, self.gated)
            finished = Mirror(log, self.gated, self.db).record(seconds=seconds)
            record_summaries(log, self.gated, self.db)
            return finished

    def pending(self, fault: Fault | None) -> PendingBatches | None:
        """An error asks for a run too: the run records it as a fault, and only a run can end a fault."""
        try:
            pending = pending_batches(self.db, self.gated.project.for_triggers.feed(self.gated.name))
        except GateError as error:
            if self.db.closed or (isinstance(error, WarehouseError) and error.code == LOCK_NOT_AVAILABLE):
                raise
            return PendingBatches([], digest(str(error)), urgent=False)
        if pending is None and fault:
            return PendingBatches([], digest(["fault", fault.fault_id]), urgent=True)
        return pending

    def request(self, pending: PendingBatches | None) -> dg.RunRequest | dg.SkipReason:
        if pending is None:
            return dg.SkipReason("Nothing has changed.")
        instance, job, tags = self.context.instance, f"{self.gated.name}_judge", self.gated.tags
        tried = instance.get_run_records(dg.RunsFilter(job_name=job, tags={**tags, _PENDING_TAG: pending.digest}), 10)
        if left := seconds_until_retry(tried):
            return dg.SkipReason(
                f"{counted(len(tried), 'run')} reached no decision on this. The next is in {left:.0f} s."
            )
        recent = dg.RunsFilter(job_name=job, tags=tags, created_after=datetime.now(UTC) - PER)
        if not tried and not pending.urgent and len(instance.get_run_records(recent, MOST_RUNS)) == MOST_RUNS:
            return dg.SkipReason(
                "Tenants are still arriving. The next run is when a batch is whole, falls due, or within 30 minutes."
            )
        # No run key: Dagster would never fire the same one again, even after a crash.
        return dg.RunRequest(job_name=job, run_config=automatic(pending.batch_ids), tags={_PENDING_TAG: pending.digest})


def why_busy(instance: dg.DagsterInstance, gated: GatedFeed, db: Database) -> str | None:
    """A run of any feed of a delivery judges them all."""
    for one in gated.delivery:
        if run_id := run_in_flight(instance, db, one.name, one.tags):
            return f"Run {run_id} is at work on the feed."
    return None


def automatic(batch_ids: list[str]) -> dict[str, object]:
    """Return the run config of `<feed>_judge` for a run that no person started."""
    return {"ops": {"judge": {"config": {"batches": batch_ids, "automatic": True}}}}


def seconds_until_retry(tried: Sequence[dg.RunRecord]) -> float:
    """The first retry is at once; each later one waits twice as long. `tried` has the newest run first."""
    if len(tried) < 2:
        return 0
    wait = min(_FIRST_WAIT_SECONDS * 2.0 ** (len(tried) - 2), _LONGEST_WAIT_SECONDS)
    return max(tried[0].update_timestamp.timestamp() + wait - time.time(), 0)
