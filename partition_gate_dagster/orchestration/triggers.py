"""A feed's own sensor and schedules."""

from collections.abc import Mapping

import dagster as dg

from partition_gate_dagster.alerts import send_alerts
from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.faults import open_faults
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.orchestration import internals
from partition_gate_dagster.orchestration.faults import reporting_faults
from partition_gate_dagster.orchestration.feed_watch import TICK_SECONDS, FeedWatch, automatic, why_busy
from partition_gate_dagster.orchestration.gated_feed import GatedFeed

_Trigger = dg.SensorEvaluationContext | dg.ScheduleEvaluationContext


def completions_sensor(gated: GatedFeed, judge: dg.JobDefinition) -> dg.SensorDefinition:
    """In a project with several feeds, these sensors take turns, and the project's sensor does the urgent work."""
    project = gated.project
    alone = "Starts the gate when completions or the manifest change, and shows the ledger's verdicts."
    among_several = (
        f"Records again what Dagster has lost of this feed. `{project.sensor_name}` starts the gate for it while this "
        "sensor is on; stop this one to pause the feed."
    )

    @dg.sensor(
        name=f"{gated.name}_completions",
        description=among_several if len(project.feeds) > 1 else alone,
        job=judge,
        minimum_interval_seconds=TICK_SECONDS * len(project.feeds),
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if ungated := _why_ungated(context, gated):
            return dg.SkipReason(ungated)
        with _ledger(context, gated) as db:
            if busy := why_busy(context.instance, gated, db):
                return dg.SkipReason(busy)
            watch = FeedWatch(context, gated, db)
            try:
                watch.repair_picture()
                watch.show_ledger()
            except Exception:  # the gate must run even if Dagster cannot be updated
                context.log.exception("The ledger's verdicts could not be recorded in Dagster.")
            if _is_left_to_project_sensor(context, gated):
                return dg.SkipReason(f"The sensor {project.sensor_name} starts this feed's runs.")
            result = watch.request(watch.pending(open_faults(db).get(gated.name)))
        if isinstance(result, dg.SkipReason):
            # A failed send, a passed deadline or an expired waiver needs an alert but no run.
            send_alerts(project.for_triggers, gated.name, context.log.info)
        return result

    return sensor


def schedules(gated: GatedFeed, jobs: Mapping[str, dg.JobDefinition]) -> list[dg.ScheduleDefinition]:
    def schedule(
        name: str, cron: str, word: str, description: str, run_config: dict[str, object] | None = None
    ) -> dg.ScheduleDefinition:
        def request(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
            reason = _why_ungated(context, gated)
            # Only the hourly run is skipped while another is in flight, because the next one is soon.
            if not reason and word == "judge":
                with _ledger(context, gated) as db:
                    reason = why_busy(context.instance, gated, db)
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
            automatic([]),
        ),
        schedule(
            "daily_sweep", "37 3 * * *", "sweep", "Finds late rows, corrections and deletions in published batches."
        ),
        schedule(
            "weekly_prune",
            "47 4 * * 0",
            "prune",
            f"Deletes the detail and evidence of runs older than {age}, unless something depends on them.",
            {"ops": {"prune": {"config": {"older_than": age}}}},
        ),
    ]


def _is_left_to_project_sensor(context: dg.SensorEvaluationContext, gated: GatedFeed) -> bool:
    states, name, repository = internals.sensor_states(context), gated.project.sensor_name, context.repository_def
    # A daemon stores a new sensor's state at its first tick, which may come just after this one.
    is_about_to_start = bool(states and name not in states and repository and repository.has_sensor_def(name))
    return is_about_to_start or gated.project.has_active_sensor(states)


def _why_ungated(context: _Trigger, gated: GatedFeed) -> str | None:
    """Under `dagster dev` in a developer's own target, every run would fail with this."""
    with reporting_faults(context.instance, [gated], context.log.info):
        project = gated.project.for_triggers
    try:
        project.require_gated(gated.feed)
    except UsageError as error:
        return str(error)
    return None


def _ledger(context: _Trigger, gated: GatedFeed) -> Database:
    with reporting_faults(context.instance, [gated], context.log.info):
        return connect(gated.project.for_triggers)
