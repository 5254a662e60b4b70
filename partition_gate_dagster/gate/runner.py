"""Carries out a request: takes the locks, selects batches, and runs the gate until each is decided."""

import tempfile

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.evidence.records import BatchReport, Decision, Receipt, Report
from partition_gate_dagster.gate import selection
from partition_gate_dagster.gate.context import Context
from partition_gate_dagster.gate.control_models import build_control_models
from partition_gate_dagster.gate.feed_run import FeedRun
from partition_gate_dagster.gate.gate_run import OnReceipts, carry_out
from partition_gate_dagster.gate.mending import bring_into_step
from partition_gate_dagster.gate.request import Progress, Request, silent
from partition_gate_dagster.gate.selection import Selection
from partition_gate_dagster.gate.session import Session, open_session
from partition_gate_dagster.ledger.faults import end_faults
from partition_gate_dagster.project import dbt_package
from partition_gate_dagster.project.baseline import departures
from partition_gate_dagster.project.digests import gate_sql_revision, rules_of
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.text import counted
from partition_gate_dagster.warehouses.interface import FeedTables
from partition_gate_dagster.warehouses.open_tables import warehouse_of


def _ignore(_: list[Receipt]) -> None:
    """Do nothing with the receipts."""


def run_gate(
    project: Project, feed: Feed, request: Request, progress: Progress = silent, on_sealed: OnReceipts = _ignore
) -> Report:
    """Judge the feed, with the others of its delivery. `on_sealed` is called between judgement and publication."""
    with open_session(project, project.delivery_of(feed), progress) as session:
        return run_in_session(session, request, on_sealed=on_sealed)


def run_in_session(
    session: Session, request: Request, *, before_sealing: OnReceipts = _ignore, on_sealed: OnReceipts = _ignore
) -> Report:
    try:
        contexts = [_prepare(session, tables, request) for tables in session.feeds]
        session.progress("Selecting batches")
        selected = [selection.select(context) for context in contexts]
        report = _decide_all(contexts, selected, before_sealing, on_sealed)
        for context, chosen in zip(contexts, selected, strict=True):
            if not session.db.closed and not context.obstacles:
                _tidy(context, chosen)
        if not session.db.closed:
            end_faults(session.db, session.project, [tables.feed.name for tables in session.feeds])
        return report
    except OSError as error:
        raise GateError(
            f"Cannot use the scratch folder under {tempfile.gettempdir()}: {error.strerror}. "
            "Make room there, or set TMPDIR."
        ) from None
    except MemoryError:
        raise GateError(
            "The gate ran out of memory. Each batch was published whole or not at all. "
            "Give it more, or judge fewer batches at a time with --batch, or --from and --to."
        ) from None


def _prepare(session: Session, tables: FeedTables, request: Request) -> Context:
    project, db, feed = session.project, session.db, tables.feed
    rules = rules_of(project, feed)
    obstacles, hidden = departures(project, feed, rules), []
    if not obstacles:
        dbt_package.require_in_step(project.directory)
        built = [node for node in (feed.census, feed.published, *feed.controls) if node.materialized]
        warehouse_of(db).make_room_for(built)
        build_control_models(project, feed, db)
        hidden = tables.inputs.hidden_rows()
        if not request.audit_only and not hidden:
            whole_table = request.command == "sweep" and request.days is None
            session.notify(bring_into_step(db, tables, thoroughly=whole_table))
    return Context(session, tables, request, gate_sql_revision(project, rules), obstacles + hidden, bool(hidden))


def _decide_all(
    contexts: list[Context], selected: list[Selection], before_sealing: OnReceipts, on_sealed: OnReceipts
) -> Report:
    """Run the gate once for each group that one commit can take, and again for batches that it could not settle."""
    session, request = contexts[0].session, contexts[0].request
    left_out = {batch_id: why for chosen in selected for batch_id, why in chosen.left_out.items()}
    batch_ids = {batch_id for chosen in selected for batch_id in chosen.batch_ids} - left_out.keys()
    waiting = [] if request.audit_only or not batch_ids else contexts[0].tables.published.commit_groups(batch_ids)
    batch_ids = waiting.pop(0) if waiting else batch_ids
    alarms = [chosen.alarms for chosen in selected]
    decided: list[dict[str | None, BatchReport]] = [{} for _ in contexts]
    repeated: set[str] = set()
    gate_run_id = None
    while batch_ids or waiting or any(alarms):
        if waiting and not batch_ids:
            batch_ids = waiting.pop(0)
        runs = {}
        for place, context in enumerate(contexts):
            if batch_ids or alarms[place]:
                session.progress(f"Judging {counted(len(batch_ids), 'batch')} of {context.tables.feed.name}")
                runs[place] = FeedRun(context, sorted(batch_ids), alarms[place], list(decided[place].values()))
        carry_out(list(runs.values()), before_sealing, on_sealed)
        gate_run_id = gate_run_id or next(iter(runs.values())).id
        for place, run in runs.items():
            _merge(decided[place], run)
        deferred = {batch_id for run in runs.values() for batch_id in run.deferred}
        if session.db.closed:
            if left := deferred.union(*waiting):
                raise GateError(f"The connection was lost with {counted(len(left), 'batch')} to judge. Run again.")
            break
        # One batch's unreadable value must not keep the others from their own decisions.
        if unreadable := {batch_id for run in runs.values() for batch_id in run.unreadable_batches()}:
            batch_ids -= unreadable
            continue
        overtaken = {batch_id for run in runs.values() for batch_id in run.overtaken_batches()} - repeated
        repeated |= overtaken
        batch_ids, alarms = deferred | overtaken, [[] for _ in contexts]
    batches = [
        batch
        for of_feed in decided
        for batch in sorted(of_feed.values(), key=lambda batch: (batch.batch_id is None, batch.batch_id))
    ]
    if request.adoption:
        batches = _leave_out_refusals(batches, left_out)
    return Report(
        gate_run_id=gate_run_id,
        audit_only=request.audit_only,
        batches=batches,
        left_out=left_out,
        notices=session.notices,
    )


def _merge(decided: dict[str | None, BatchReport], run: FeedRun) -> None:
    """A batch that is judged twice has its later decision, and all that both runs published."""
    for batch in run.reports():
        earlier = decided.get(batch.batch_id)
        if earlier and earlier.publication:
            batch = batch.model_copy(update={"publication": earlier.publication.then(batch.publication)})
        decided[batch.batch_id] = batch


def _leave_out_refusals(batches: list[BatchReport], left_out: dict[str, str]) -> list[BatchReport]:
    kept = []
    for batch in batches:
        if batch.final_decision in (Decision.ADOPT, Decision.UNKNOWN) or batch.batch_id is None:
            kept.append(batch)
        else:
            reasons = {finding.reason for finding in batch.open_findings} - {"STALE", "MANIFEST_MISSING"}
            left_out.setdefault(batch.batch_id, f"more than its age is against it ({', '.join(sorted(reasons))})")
    return kept


def _tidy(context: Context, selected: Selection) -> None:
    """Even a run that judged nothing passes the table's grants on to its views, and forgets a mistyped batch."""
    tables = context.tables
    if not context.request.audit_only and tables.published.exists() and not tables.published.column_conflicts():
        tables.published.keep_views()
    if selected.present is not None:
        context.session.db.execute("gate/retire_batches", feed=tables.feed.name, present_batch_ids=selected.present)
