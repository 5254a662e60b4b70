"""What every Dagster step that works on a feed does around its own work."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property

import dagster as dg

from partition_gate_dagster.alerts import send_alerts
from partition_gate_dagster.errors import GateError
from partition_gate_dagster.evidence.records import BatchReport, Decision, Report
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.orchestration import internals
from partition_gate_dagster.orchestration.event_log import EventLog
from partition_gate_dagster.orchestration.events import partition_name
from partition_gate_dagster.orchestration.gated_feed import GatedFeed
from partition_gate_dagster.orchestration.liveness import alive
from partition_gate_dagster.orchestration.mirror import Mirror, OwnRun, mirror_lock
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.reporting import wording
from partition_gate_dagster.text import printable

_MOST_LOGGED = 50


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
            said = f"{wording.named(batch.batch_id)} ({batch.feed}): {batch.final_decision}; {who} must act."
            self.context.log.warning(printable(said))
        self.progress(f"Passed {len(report.batches) - len(refused):,} of {len(report.batches):,} batches.")

    def record_checks(self, own: OwnRun) -> None:
        with advisory_lock(self.db, mirror_lock(self.gated)):
            self._mirror.record_checks(own)

    def record(self, own: OwnRun | None = None) -> Iterator[dg.DagsterEvent]:
        """Bring Dagster's picture of the feed, and of the others of its delivery, up to date with the ledger."""
        for other in self.gated.others_of_delivery:
            with advisory_lock(self.db, mirror_lock(other)):
                Mirror(EventLog(self.context.instance, other, self.context), other, self.db).record()
        with advisory_lock(self.db, mirror_lock(self.gated)):
            self._mirror.record(own)
        yield from internals.logged_events(self.context)

    def unshown_refusals(self, report: Report) -> list[str]:
        """Say what went wrong that a person must see in the run itself: no verdict, or no partition to turn red."""
        return [
            printable(message if gated is self.gated else f"{gated.name}: {message}")
            for gated in (self.gated, *self.gated.others_of_delivery)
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
        rows = self.db.rows("ledger/failing_outside", **values) if batch_ids else []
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
    def _mirror(self) -> Mirror:
        return Mirror(EventLog(self.context.instance, self.gated, self.context), self.gated, self.db)


@contextmanager
def gate_step(context: dg.OpExecutionContext, gated: GatedFeed) -> Iterator[GateStep]:
    """Open the feed for a step. An error that is meant to be read fails the step with its message alone."""
    try:
        project = gated.project.open()
        with connect(project) as db, ExitStack() as at_work:
            for one in (gated, *gated.others_of_delivery):
                at_work.enter_context(alive(context, db, one.name))
            step = GateStep(context, gated, project, project.feed(gated.name), db)
            try:
                yield step
            finally:
                for feed in project.delivery_of(step.feed):
                    send_alerts(project, feed, step.progress)
    except GateError as error:
        raise dg.Failure(printable(error)) from None
