"""A feed's sensor and schedules."""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

import dagster as dg

from partition_gate_dagster.alerts import send_alerts
from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.gate.pending_batches import PendingBatches, pending_batches
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.orchestration.drift import correct_notes
from partition_gate_dagster.orchestration.event_log import EventLog
from partition_gate_dagster.orchestration.gated_feed import GatedFeed
from partition_gate_dagster.orchestration.liveness import if_free, run_in_flight
from partition_gate_dagster.orchestration.mirror import Mirror, mirror_lock
from partition_gate_dagster.text import counted

_PENDING_TAG = "partition_gate/pending"
TICK_SECONDS = 15
# Dagster gives a tick 60 seconds. A long history is recorded over several.
_RECORDING_SECONDS = 20
# Tenants that trickle in start at most this many runs in this long, unless a batch is whole or falls due.
MOST_RUNS, PER = 5, timedelta(minutes=30)
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 30, 3600


def completions_sensor(gated: GatedFeed, judge: dg.JobDefinition) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{gated.name}_completions",
        description="Starts the gate when completions or the manifest change, and shows the ledger's verdicts.",
        job=judge,
        minimum_interval_seconds=TICK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if ungated := _why_ungated(gated):
            return dg.SkipReason(ungated)
        instance, project = context.instance, gated.project.for_triggers
        feed = project.feed(gated.name)
        with connect(project) as db:
            if run_id := run_in_flight(instance, db, gated.name, gated.tags):
                return dg.SkipReason(f"Run {run_id} is at work on the feed.")
            try:
                _show_ledger(context, gated, db)
            except Exception:  # a picture that cannot be drawn must not stop the gate
                context.log.exception("The ledger's verdicts could not be recorded in Dagster.")
            pending = pending_batches(db, feed)
        reason = _reason_to_wait(instance, judge, pending) if pending else "Nothing has changed."
        if pending and not reason:
            # No run key: Dagster would never fire the same one again, even after a crash.
            return dg.RunRequest(run_config=_automatic(pending.batch_ids), tags={_PENDING_TAG: pending.digest})
        # Sends that failed, deadlines that passed and waivers that ended need no run to be told.
        send_alerts(project, feed, context.log.info)
        return dg.SkipReason(reason)

    return sensor


def schedules(gated: GatedFeed, jobs: Mapping[str, dg.JobDefinition]) -> list[dg.ScheduleDefinition]:
    def schedule(
        name: str, cron: str, word: str, description: str, run_config: dict[str, object] | None = None
    ) -> dg.ScheduleDefinition:
        def request(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
            # Only the hourly run can give way: the next is soon.
            reason = _why_ungated(gated) or (word == "judge" and _why_busy(context.instance, gated))
            return dg.SkipReason(reason) if reason else dg.RunRequest(run_config=run_config)

        return dg.ScheduleDefinition(
            name=f"{gated.name}_{name}",
            description=description,
            job=jobs[word],
            cron_schedule=cron,
            execution_fn=request,
            execution_timezone=gated.feed.settings.timezone,
            default_status=dg.DefaultScheduleStatus.STOPPED if word == "prune" else dg.DefaultScheduleStatus.RUNNING,
        )

    age = gated.prune_older_than
    return [
        schedule(
            "open_batches",
            "7 * * * *",
            "judge",
            "Judges every open batch, which also finds rows that landed with no completion.",
            _automatic([]),
        ),
        schedule(
            "daily_sweep", "37 3 * * *", "sweep", "Finds late rows, corrections and deletions in published batches."
        ),
        schedule(
            "weekly_prune",
            "47 4 * * 0",
            "prune",
            f"Deletes the detail and evidence of runs older than {age}, unless something rests on them.",
            {"ops": {"prune": {"config": {"older_than": age}}}},
        ),
    ]


def _why_ungated(gated: GatedFeed) -> str | None:
    """Under `dagster dev` in a developer's own target, every run would fail with this."""
    try:
        gated.project.for_triggers.require_gated(gated.feed)
    except UsageError as error:
        return str(error)
    return None


def _why_busy(instance: dg.DagsterInstance, gated: GatedFeed) -> str | None:
    with connect(gated.project.for_triggers) as db:
        run_id = run_in_flight(instance, db, gated.name, gated.tags)
    return run_id and f"Run {run_id} is at work on the feed."


def _automatic(batch_ids: list[str]) -> dict[str, object]:
    return {"ops": {"judge": {"config": {"batches": batch_ids, "automatic": True}}}}


def _show_ledger(context: dg.SensorEvaluationContext, gated: GatedFeed, db: Database) -> None:
    """Record what the command line decided, what time has changed, and whatever Dagster has lost."""
    with if_free(db, mirror_lock(gated)) as free:
        if free:
            log = EventLog(context.instance, gated)
            context.update_cursor(correct_notes(log, gated, db, context.cursor))
            Mirror(log, gated, db).record(seconds=_RECORDING_SECONDS)


def seconds_until_retry(tried: Sequence[dg.RunRecord]) -> float:
    """The first retry is at once; each later one waits twice as long. `tried` has the newest run first."""
    if len(tried) < 2:
        return 0
    wait = min(_FIRST_WAIT_SECONDS * 2.0 ** (len(tried) - 2), _LONGEST_WAIT_SECONDS)
    return max(tried[0].update_timestamp.timestamp() + wait - time.time(), 0)


def _reason_to_wait(instance: dg.DagsterInstance, judge: dg.JobDefinition, pending: PendingBatches) -> str | None:
    same = dg.RunsFilter(job_name=judge.name, tags={**judge.tags, _PENDING_TAG: pending.digest})
    tried = instance.get_run_records(same, limit=10)
    if left := seconds_until_retry(tried):
        return f"{counted(len(tried), 'run')} reached no decision on this. The next is in {left:.0f} s."
    recent = dg.RunsFilter(job_name=judge.name, tags=judge.tags, created_after=datetime.now(UTC) - PER)
    if not tried and not pending.urgent and len(instance.get_run_records(recent, limit=MOST_RUNS)) == MOST_RUNS:
        return "Tenants are still arriving. The next run is when a batch is whole, falls due, or within 30 minutes."
    return None
