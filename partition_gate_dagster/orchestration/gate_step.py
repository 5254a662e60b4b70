"""What all of a feed's Dagster steps share: opening the feed, recording results, and sending alerts."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property

import dagster as dg

from partition_gate_dagster.alerts import send_alerts
from partition_gate_dagster.errors import GateError
from partition_gate_dagster.evidence.records import BatchReport, Decision, Report
from partition_gate_dagster.gate.request import Progress, Request
from partition_gate_dagster.gate.runner import run_gate
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.orchestration import internals
from partition_gate_dagster.orchestration.event_log import EventLog
from partition_gate_dagster.orchestration.events import partition_name
from partition_gate_dagster.orchestration.faults import reporting_faults
from partition_gate_dagster.orchestration.gated_feed import CHECKS, GatedFeed
from partition_gate_dagster.orchestration.liveness import alive
from partition_gate_dagster.orchestration.mirror import Mirror, OwnRun, mirror_lock
from partition_gate_dagster.orchestration.summaries import check_results, feed_state, record_summaries
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.reporting import wording
from partition_gate_dagster.templates import literal
from partition_gate_dagster.text import printable

_MOST_LOGGED = 50


@dataclass(frozen=True)
class GateStep:
    context: dg.OpExecutionContext
    gated: GatedFeed
    project: Project
    feed: Feed
    db: Database
    progress: Progress
    # One for each feed of the delivery.
    logs: Mapping[str, EventLog]

    def log(self, report: Report) -> None:
        refused = [batch for batch in report.batches if not batch.final_decision.lets_out]
        for batch in refused[:_MOST_LOGGED]:
            owners = ", ".join(batch.owners.get(str(batch.must_act), ()))
            who = f"the {batch.must_act}" + (f" ({owners})" if owners else "")
            said = f"{wording.named(batch.batch_id)} ({batch.feed}): {batch.final_decision}; {who} must act."
            self.context.log.warning(printable(said))
        self.progress(f"Passed {len(report.batches) - len(refused):,} of {len(report.batches):,} batches.")

    def judging(self) -> AbstractContextManager[None]:
        """An error in this block means that the feed cannot be judged, so it is reported as a fault."""
        return reporting_faults(self.context.instance, self.gated.delivery, self.progress)

    def run(self, request: Request) -> Report:
        # A batch id that PostgreSQL cannot hold is a wrong argument, and no fault of the feed.
        literal(request.batch_ids)
        with self.judging():
            return run_gate(self.project, self.feed, request, self.progress)

    def record_checks(self, own: OwnRun) -> None:
        with advisory_lock(self.db, mirror_lock(self.gated)):
            self.mirror.record_checks(own)

    def record(self, own: OwnRun | None = None) -> Iterator[dg.DagsterEvent]:
        """Bring the feed, and the others of its delivery, up to date in Dagster."""
        self._record_partitions(own)
        if not (own and own.has_output):
            self.summarize()
        yield from internals.logged_events(self.context)

    def record_audit(self) -> Generator[dg.DagsterEvent, None, list[dg.AssetCheckEvaluation]]:
        """Record as `record` does, and answer the checks that a run with no partition has planned."""
        self._record_partitions(None)
        instance = self.context.instance
        state = feed_state(instance, self.gated, self.db)
        results = check_results(instance, self.gated, {check: state.summary([check]) for check in CHECKS})
        self.logs[self.gated.name].write(results)
        # Dagster files those answers under the time they were planned, so a partition's result may still be the last.
        for gated in self.gated.delivery:
            with advisory_lock(self.db, mirror_lock(gated)):
                record_summaries(EventLog(instance, gated), gated, self.db)
        yield from internals.logged_events(self.context)
        return results

    def summarize(self) -> None:
        """Call this after the step's last event, so that the summaries come last."""
        for gated in self.gated.delivery:
            with advisory_lock(self.db, mirror_lock(gated)):
                record_summaries(self.logs[gated.name], gated, self.db)

    def _record_partitions(self, own: OwnRun | None) -> None:
        for other in self.gated.others_of_delivery:
            with advisory_lock(self.db, mirror_lock(other)):
                Mirror(self.logs[other.name], other, self.db).record()
        with advisory_lock(self.db, mirror_lock(self.gated)):
            self.mirror.record(own)

    def unshown_refusals(self, report: Report) -> list[str]:
        """Return the failures that the run itself must report: UNKNOWN, or a refusal with no partition to turn red."""
        return [
            printable(message if gated is self.gated else f"{gated.name}: {message}")
            for gated in self.gated.delivery
            for message in self._unshown(gated, [batch for batch in report.batches if batch.feed == gated.name])
        ]

    def _unshown(self, gated: GatedFeed, batches: list[BatchReport]) -> list[str]:
        messages, refused = [], []
        for batch in batches:
            if batch.final_decision is Decision.UNKNOWN:
                messages += [f"UNKNOWN: {problem}" for problem in batch.problems]
            elif not batch.partition_count:
                messages += [f"{one.reason}: {one.detail or f'batch {batch.batch_id}'}" for one in batch.open_findings]
            elif not batch.final_decision.lets_out:
                refused.append(batch.batch_id)
        return [*dict.fromkeys(messages)][:_MOST_LOGGED] + self._outside_calendar(gated, refused)

    def _outside_calendar(self, gated: GatedFeed, batch_ids: list[str | None]) -> list[str]:
        first, last = gated.days_shown
        values = {"feed": gated.name, "batch_ids": batch_ids, "first": first, "last": last, "most": _MOST_LOGGED}
        rows = self.db.rows("ledger/failing_outside.sql", **values) if batch_ids else []
        if not rows:
            return []
        return [
            f"Dagster cannot show {rows[0]['total']:,} of the failing partitions: the feed's `calendar` is {first} to "
            f"{last}, and a partition needs a date in it and a tenant of at most 500 bytes. "
            "`partition-gate missing` lists them all.",
            *(
                f"{partition_name(row['tenant_id'], row['business_date'])} (batch {row['batch_id']}): "
                + ", ".join(row["reasons"])
                for row in rows
            ),
        ]

    @cached_property
    def mirror(self) -> Mirror:
        return Mirror(self.logs[self.gated.name], self.gated, self.db)


@contextmanager
def gate_step(context: dg.OpExecutionContext, gated: GatedFeed) -> Iterator[GateStep]:
    """Open the feed for a step. A GateError fails the step with its message and no traceback."""

    def progress(text: str) -> None:
        context.log.info(printable(text))

    logs = {one.name: EventLog(context.instance, one, context) for one in gated.delivery}
    try:
        with ExitStack() as stack:
            with reporting_faults(context.instance, gated.delivery, progress):
                project = gated.project.open()
            project.require_gated(gated.feed)
            stack.callback(_send_alerts, context, gated, project, progress)
            with reporting_faults(context.instance, gated.delivery, progress):
                feed, db = project.feed(gated.name), stack.enter_context(connect(project))
            for one in gated.delivery:
                stack.enter_context(alive(context, db, one.name))
            yield GateStep(context, gated, project, feed, db, progress, logs)
    except GateError as error:
        raise dg.Failure(printable(error)) from None


def _send_alerts(context: dg.OpExecutionContext, gated: GatedFeed, project: Project, progress: Progress) -> None:
    """Leave them to the project's sensor if it is running, which joins them with those of other feeds."""
    if not gated.project.has_active_sensor(internals.sensor_states(context)):
        send_alerts(project, [one.name for one in gated.delivery], progress)
