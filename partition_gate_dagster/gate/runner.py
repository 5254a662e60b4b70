"""Carries out a request: takes the locks, selects batches, and runs the gate until each is decided."""

from dataclasses import replace

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.evidence.records import BatchReport, Decision, Receipt, Report
from partition_gate_dagster.gate import selection
from partition_gate_dagster.gate.cancelled import newly_gone_batches, review_gone_batches
from partition_gate_dagster.gate.context import Context
from partition_gate_dagster.gate.control_models import build_control_models
from partition_gate_dagster.gate.gate_run import OnReceipts
from partition_gate_dagster.gate.mending import bring_into_step
from partition_gate_dagster.gate.os_errors import describe_os_error
from partition_gate_dagster.gate.request import Progress, Request, silent
from partition_gate_dagster.gate.rounds import Rounds
from partition_gate_dagster.gate.session import Session, open_session
from partition_gate_dagster.gate.take_backs import share_take_backs
from partition_gate_dagster.ledger.faults import end_faults
from partition_gate_dagster.project import dbt_package
from partition_gate_dagster.project.baseline import departures
from partition_gate_dagster.project.digests import gate_sql_revision, rules_of
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project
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
        if not request.audit_only and not any(context.obstacles for context in contexts):
            share_take_backs(session)
            contexts = [replace(one, tables=tables) for one, tables in zip(contexts, session.feeds, strict=True)]
        report = _decide(contexts, Rounds(contexts, before_sealing, on_sealed))
        if not session.db.closed:
            end_faults(session.db, session.project, [tables.feed.name for tables in session.feeds])
        return report
    except OSError as error:
        raise GateError(describe_os_error(error)) from None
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


def _decide(contexts: list[Context], rounds: Rounds) -> Report:
    session, request = contexts[0].session, contexts[0].request
    session.progress("Selecting batches")
    selected = [selection.select(context) for context in contexts]
    left_out = {batch_id: why for chosen in selected for batch_id, why in chosen.left_out.items()}
    batch_ids = {batch_id for chosen in selected for batch_id in chosen.batch_ids} - left_out.keys()
    rounds.decide(batch_ids, [chosen.alarms for chosen in selected])
    # Whether a batch that has gone still owes anything depends on what has just been published.
    # One that another feed of the delivery still has is owed by this feed too.
    gone, present = set[str](), sorted({batch_id for chosen in selected for batch_id in chosen.present or ()})
    for context, chosen in zip(contexts, selected, strict=True):
        if chosen.present is not None and not (session.db.closed or context.obstacles):
            review_gone_batches(context, present)
            gone.update(newly_gone_batches(session.db, context.tables.feed.name, chosen.present))
    rounds.decide(gone - batch_ids, [[] for _ in contexts])
    for context in contexts:
        if not (session.db.closed or context.obstacles or request.audit_only):
            _keep_up(context.tables)
    batches = _leave_out_refusals(rounds.batches, left_out) if request.adoption else rounds.batches
    return Report(
        gate_run_id=rounds.first_gate_run_id,
        audit_only=request.audit_only,
        batches=batches,
        left_out=left_out,
        notices=session.notices,
    )


def _leave_out_refusals(batches: list[BatchReport], left_out: dict[str, str]) -> list[BatchReport]:
    kept = []
    for batch in batches:
        if batch.final_decision in (Decision.ADOPT, Decision.UNKNOWN) or batch.batch_id is None:
            kept.append(batch)
        else:
            reasons = {finding.reason for finding in batch.open_findings} - {"STALE", "MANIFEST_MISSING"}
            left_out.setdefault(batch.batch_id, f"more than its age is against it ({', '.join(sorted(reasons))})")
    return kept


def _keep_up(tables: FeedTables) -> None:
    """Even a run that judged nothing passes the table's grants on to its views, and indexes its key."""
    if tables.published.exists() and not tables.published.column_conflicts():
        tables.published.keep_views()
        if tables.keys and tables.feed.settings.key_scope == "feed":
            tables.keys.keep_index()
