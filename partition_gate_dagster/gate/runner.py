"""Carries out a request: takes the feed's lock, selects batches, and runs the gate until each is decided."""

import tempfile
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.evidence.records import BatchReport, Report
from partition_gate_dagster.gate import selection
from partition_gate_dagster.gate.control_models import build_control_models
from partition_gate_dagster.gate.gate_run import Context, GateRun
from partition_gate_dagster.gate.request import Progress, Request, silent
from partition_gate_dagster.gate.selection import Selection
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.ledger.migrate import create_schema
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.project import dbt_package
from partition_gate_dagster.project.baseline import departures
from partition_gate_dagster.project.digests import gate_sql_revision, rules_of
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.text import counted
from partition_gate_dagster.warehouses.postgres.inputs import Inputs, inspect_inputs
from partition_gate_dagster.warehouses.postgres.published_table import check_published_table

# How often a batch whose input keeps changing is judged before its decision is left at UNKNOWN.
ATTEMPTS = 3


@contextmanager
def feed_session(project: Project, feed: Feed, progress: Progress = silent) -> Iterator[Database]:
    """Connect and hold the feed's lock. Everything that writes a feed's ledger does so inside one of these."""
    with (
        connect(project) as db,
        advisory_lock(db, f"feed {feed.name}", lambda: progress(f"Waiting for another gate on {feed.name}")),
    ):
        db.execute(
            "ledger/register_feed",
            feed=feed.name,
            published_relation=feed.published.label,
            settings=feed.settings.as_json(),
        )
        yield db


def run_gate(project: Project, feed: Feed, request: Request, progress: Progress = silent) -> Report:
    with feed_session(project, feed, progress) as db:
        return run_in_session(project, feed, db, request, progress)


def run_in_session(project: Project, feed: Feed, db: Database, request: Request, progress: Progress) -> Report:
    rules = rules_of(project, feed)
    context = Context(
        project, feed, db, request, gate_sql_revision(project, rules), departures(project, feed, rules), progress
    )
    try:
        if not context.obstacles:
            _prepare(context)
        inputs = inspect_inputs(db, feed)
        progress("Selecting batches")
        selected = _select(context, inputs).within_limits()
        report = _decide_all(context, inputs, selected)
        if selected.present is not None and not db.closed:
            db.execute("gate/retire_batches", feed=feed.name, present_batch_ids=selected.present)
        return report
    except OSError as error:
        raise GateError(
            f"Cannot use the scratch folder under {tempfile.gettempdir()}: {error.strerror}. "
            "Make room there, or set TMPDIR."
        ) from None


def _prepare(context: Context) -> None:
    db, feed = context.db, context.feed
    dbt_package.require_in_step(context.project.directory)
    built = [node for node in (feed.census, feed.published, *feed.controls) if node.materialized]
    for schema in sorted({node.schema for node in built}):
        create_schema(db, schema)
    if not context.request.audit_only:
        check_published_table(db, feed)
    build_control_models(context.project, feed, db)


def _select(context: Context, inputs: Inputs) -> Selection:
    db, feed, request = context.db, context.feed, context.request
    if request.adoption:
        history = selection.history_to_adopt(db, feed, inputs.landing, request.adoption.adopted_to)
        left_out = {batch_id: why for batch_id, why in history.items() if why}
        return Selection([batch_id for batch_id in history if batch_id not in left_out], left_out=left_out)
    if request.command == "sweep":
        return Selection(sorted(selection.changed_since_publication(db, feed, inputs, request.days)))
    if request.dates:
        first, last = request.dates
        dated = selection.batches_between(db, feed, inputs, first, last)
        # Nothing declared and nothing landed is a finding, not a success.
        alarms = [] if dated else [f"no batch is declared or has landed from {first} to {last}"]
        return Selection(sorted({*request.batch_ids, *dated}), alarms)
    if request.batch_ids:
        return Selection(sorted(set(request.batch_ids)))
    db.execute("ledger/mark_surveyed", feed=feed.name)
    return selection.open_batches(db, feed, inputs)


def _decide_all(context: Context, inputs: Inputs, selected: Selection) -> Report:
    """Run the gate once for all batches, and again only for those that the run could not settle."""
    db, feed = context.db, context.feed
    decided: dict[str | None, BatchReport] = {}
    attempts: Counter[str] = Counter()
    gate_run_id = None
    waiting = deque([selected] if selected.batch_ids or selected.alarms else [])
    while waiting and not db.closed:
        batches = waiting.popleft()
        if gate_run_id:
            inputs = inspect_inputs(db, feed)
        context.progress(f"Judging {counted(len(batches.batch_ids), 'batch')} of {feed.name}")
        passed = [batch for batch in decided.values() if batch.final_decision.lets_out]
        assumed = passed if context.request.audit_only and feed.settings.overlap != "append" else []
        result = GateRun(context, inputs, batches, assumed).carry_out()
        gate_run_id = gate_run_id or result.gate_run_id
        decided |= {batch.batch_id: batch for batch in result.batches}
        attempts.update(result.changed)
        again = result.deferred + [batch_id for batch_id in result.changed if attempts[batch_id] < ATTEMPTS]
        alarms = []
        census_failed = not result.counted and not context.obstacles and len(batches.batch_ids) > 1
        # One batch's unreadable value must not keep the others from their own decisions.
        if census_failed and (unreadable := selection.unreadable_batches(db, feed, inputs, batches.batch_ids)):
            again, alarms = sorted(set(batches.batch_ids) - set(unreadable)), batches.alarms
        if again:
            waiting.append(Selection(sorted(again), alarms))
    if undecided := {batch_id for batches in waiting for batch_id in batches.batch_ids} - decided.keys():
        raise GateError(f"The connection was lost with {counted(len(undecided), 'batch')} still to judge. Run again.")
    ordered = sorted(decided.values(), key=lambda batch: (batch.batch_id is None, batch.batch_id))
    return Report(
        gate_run_id=gate_run_id, audit_only=context.request.audit_only, batches=ordered, left_out=selected.left_out
    )
