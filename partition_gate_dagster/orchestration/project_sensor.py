"""One sensor for all the feeds of a project.

Each tick costs Dagster far more than the look at one feed does, so forty sensors would keep a core busy. With one,
there is also one place from which the alerts of several feeds can go out as one message.
"""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import dagster as dg

from partition_gate_dagster.alerts import send_alerts
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.faults import Fault, open_faults
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.ledger.partition_status import day_versions
from partition_gate_dagster.orchestration import internals
from partition_gate_dagster.orchestration.faults import reporting_faults
from partition_gate_dagster.orchestration.feed_watch import RECORDING_SECONDS, TICK_SECONDS, FeedWatch, why_busy
from partition_gate_dagster.orchestration.gated_feed import GatedFeed
from partition_gate_dagster.orchestration.loaded_project import LoadedProject
from partition_gate_dagster.project.digests import digest

# A loader that has locked one feed's manifest must not keep the other feeds waiting.
_LOCK_PATIENCE_SECONDS = 1
# Alerts wait this long at most for runs to end. With no news, retries and reminders are looked for this often.
_ALERT_SECONDS = 300


@dataclass
class _Cursor:
    # For each feed, a digest of its state when Dagster was last up to date with it.
    shown: dict[str, str] = field(default_factory=dict)
    # The feed to begin with, if the last tick ran out of time.
    resume_at: str = ""
    alerts_due_at: float = field(default_factory=time.time)


def project_sensor(
    project: LoadedProject, feeds: Sequence[GatedFeed], jobs: Sequence[dg.JobDefinition]
) -> dg.SensorDefinition:
    @dg.sensor(
        name=project.sensor_name,
        description="For every feed: starts the gate when its inputs change, shows its verdicts, and sends its alerts.",
        jobs=jobs,
        minimum_interval_seconds=TICK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        with reporting_faults(context.instance, feeds, context.log.info):
            target = project.for_triggers.profile.target
        if not (gated := [one for one in feeds if not one.feed.is_ungated_in(target)]):
            return dg.SkipReason(f"Every feed lists target `{target}` in `ungated_targets`.")
        with reporting_faults(context.instance, gated, context.log.info):
            db = connect(project.for_triggers)
        with db:
            db.patience_seconds = _LOCK_PATIENCE_SECONDS
            requests = _Tick(context, gated, db).run()
        return requests or dg.SkipReason("No feed needs a run.")

    return sensor


class _Tick:
    def __init__(self, context: dg.SensorEvaluationContext, feeds: Sequence[GatedFeed], db: Database) -> None:
        self._context, self._feeds, self._db = context, feeds, db
        self._cursor = _Cursor(**json.loads(context.cursor or "{}"))
        self._deadline = time.monotonic() + RECORDING_SECONDS
        self._faults = open_faults(db)
        self._requested: set[str] = set()
        self._stopped = {name for name, state in internals.sensor_states(context).items() if not state.is_running}
        self._last_checks = internals.last_checks(context.instance, [one.check_keys[0] for one in feeds])

    def run(self) -> list[dg.RunRequest]:
        cursor, requests = self._cursor, []
        in_turn = sorted(self._feeds, key=lambda gated: gated.name < cursor.resume_at)
        cursor.resume_at = ""
        for gated in in_turn:
            if time.monotonic() > self._deadline:
                cursor.resume_at = gated.name
                break
            try:
                if isinstance(request := self._watch(gated, self._faults.get(gated.name)), dg.RunRequest):
                    requests.append(request)
                    self._requested.update(one.name for one in gated.delivery)
            except Exception:  # one feed's trouble must not stop the others
                if self._db.closed:
                    raise
                self._context.log.exception(f"Feed {gated.name} was left for the next tick.")
        self._alert(more_to_come=bool(requests or cursor.resume_at))
        self._context.update_cursor(json.dumps(asdict(cursor)))
        return requests

    def _watch(self, gated: GatedFeed, fault: Fault | None) -> dg.RunRequest | dg.SkipReason | None:
        """For a feed in which nothing has happened, this asks nothing of Dagster's storage."""
        watch, cursor = FeedWatch(self._context, gated, self._db), self._cursor
        # Stopping a feed's own sensor pauses the feed. One run judges all the feeds of a delivery.
        may_start = f"{gated.name}_completions" not in self._stopped and gated.name not in self._requested
        state = self._state(gated, fault)
        changed = state != cursor.shown.get(gated.name)
        if changed:
            cursor.alerts_due_at = min(cursor.alerts_due_at, time.time())
        if not (changed or (may_start and watch.pending(fault))) or why_busy(self._context.instance, gated, self._db):
            return None
        try:
            if changed and watch.show_ledger(max(self._deadline - time.monotonic(), 1)):
                cursor.shown[gated.name] = state
        except Exception:  # the gate must run even if Dagster cannot be updated
            self._context.log.exception(f"The verdicts of {gated.name} could not be recorded in Dagster.")
        # Look again, because a run may have ended since the first look.
        return watch.request(watch.pending(open_faults(self._db).get(gated.name))) if may_start else None

    def _state(self, gated: GatedFeed, fault: Fault | None) -> str:
        """Return a value that changes whenever Dagster may have something new to show of the feed."""
        last_check = self._last_checks.get(gated.check_keys[0])
        return digest(
            [
                sorted(day_versions(self._db, gated.name, *gated.days_shown).items()),
                self._db.rows("orchestration/last_activity.sql", feed=gated.name),
                fault and fault.error,
                last_check and last_check.timestamp,
            ]
        )

    def _alert(self, *, more_to_come: bool) -> None:
        """Wait until no feed has a run in flight, so that incidents which open together go out together."""
        overdue = time.time() - self._cursor.alerts_due_at
        if overdue < 0:
            return
        busy = (why_busy(self._context.instance, gated, self._db) for gated in self._feeds)
        if overdue < _ALERT_SECONDS and (more_to_come or any(busy)):
            return
        project = self._feeds[0].project
        send_alerts(project.for_triggers, list(project.declared), self._context.log.info)
        self._cursor.alerts_due_at = time.time() + _ALERT_SECONDS
