"""What every Dagster step that works on a feed does around its own work."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import dagster as dg

from partition_gate_dagster.alerts import send_alerts
from partition_gate_dagster.errors import GateError
from partition_gate_dagster.evidence.records import Decision, Report
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.orchestration import internals
from partition_gate_dagster.orchestration.gated_feed import GatedFeed
from partition_gate_dagster.orchestration.liveness import alive
from partition_gate_dagster.orchestration.mirror import Mirror, OwnRun
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.text import printable

# More events than this are written in bulk, and so are not in the run's own stream of events.
_MOST_YIELDED = 200
_MOST_LOGGED = 50


def mirror_lock(gated: GatedFeed) -> str:
    return f"dagster {gated.name}"


@dataclass(frozen=True)
class GateStep:
    context: dg.OpExecutionContext
    gated: GatedFeed
    project: Project
    feed: Feed
    db: Database

    def progress(self, step: str) -> None:
        self.context.log.info(printable(step))

    def log(self, report: Report) -> None:
        refused = [batch for batch in report.batches if not batch.final_decision.lets_out]
        for batch in refused[:_MOST_LOGGED]:
            owners = ", ".join(batch.owners.get(str(batch.must_act), ()))
            who = f"the {batch.must_act}" + (f" ({owners})" if owners else "")
            self.context.log.warning(printable(f"Batch {batch.batch_id}: {batch.final_decision}; {who} must act."))
        self.progress(f"Passed {len(report.batches) - len(refused):,} of {len(report.batches):,} batches.")

    def record(self, own: OwnRun | None = None) -> Iterator[internals.Event]:
        """Bring Dagster's picture up to date with the ledger."""
        with advisory_lock(self.db, mirror_lock(self.gated)):
            for events in Mirror(self.context.instance, self.gated, self.db, own).updates():
                if len(events) <= _MOST_YIELDED:
                    yield from events
                else:
                    internals.store_events(self.context.instance, events, self.context.run)


@contextmanager
def gate_step(context: dg.OpExecutionContext, gated: GatedFeed) -> Iterator[GateStep]:
    """Open the feed for a step. An error that is meant to be read fails the step with its message alone."""
    try:
        project = Project(gated.project.directory)
        with connect(project) as db, alive(context, gated, db):
            step = GateStep(context, gated, project, project.feed(gated.name), db)
            try:
                yield step
            finally:
                send_alerts(project, step.feed, step.progress)
    except GateError as error:
        raise dg.Failure(printable(error)) from None


def unshown_refusals(report: Report) -> list[str]:
    """Say what went wrong that a person must see in the run itself: no verdict, or no partition to turn red."""
    messages = []
    for batch in report.batches:
        if batch.final_decision is Decision.UNKNOWN:
            messages += [f"UNKNOWN: {problem}" for problem in batch.problems]
        elif not batch.partition_count:
            messages += [
                f"{finding.reason}: {finding.detail or f'batch {batch.batch_id}'}" for finding in batch.open_findings
            ]
    return [*map(printable, dict.fromkeys(messages))][:_MOST_LOGGED]
