"""Authorizing a manifest's revision, and cancelling a batch whose manifest has gone."""

from collections import defaultdict
from datetime import date
from typing import NamedTuple

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.gate.cancelled import retire
from partition_gate_dagster.gate.control_models import build_control_models
from partition_gate_dagster.gate.mending import bring_into_step
from partition_gate_dagster.gate.plan import Plan
from partition_gate_dagster.gate.publication import Change, publish
from partition_gate_dagster.gate.session import open_session
from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.ledger.database import Database, Row
from partition_gate_dagster.operations.signatures import require_signature
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.warehouses.interface import FeedTables


class _Asked(NamedTuple):
    batch_ids: list[str]
    dates: tuple[date, date] | None
    revision: str | None


class _Chosen(NamedTuple):
    """What is to be authorized in one feed. Its lines are in the temporary table `lines`."""

    tables: FeedTables
    lines: str
    revisions: dict[str, str]
    # For each batch that is cancelled, its partitions that were waived or withdrawn and hold no rows.
    cancelled: dict[str, list[BatchPartition]]


def authorize(project: Project, feed: Feed, batch_id: str, revision: str | None, by: str, reason: str) -> Row:
    """Authorize the revision as it now stands, and close it: any later change to it is MANIFEST_ALTERED."""
    [authorization] = authorize_all(project, [feed], [batch_id], None, revision, by, reason)
    return authorization


def authorize_all(
    project: Project,
    feeds: list[Feed],
    batch_ids: list[str],
    dates: tuple[date, date] | None,
    revision: str | None,
    by: str,
    reason: str,
) -> list[Row]:
    """Authorize these batches and those of these dates, in each feed, all or none. Each has `revision`, or only one."""
    require_signature(by, reason)
    asked = _Asked(batch_ids, dates, revision)
    with open_session(project, feeds) as session:
        db = session.db
        chosen = []
        for place, tables in enumerate(session.feeds):
            build_control_models(project, tables.feed, db)
            # Cancelling can publish a change, which would hide a restore that has not been noticed yet.
            session.notify([] if tables.inputs.hidden_rows() else bring_into_step(db, tables))
            chosen.append(_choose(db, tables, asked, f"gate_lines_{place}"))
        _keep_late_feeds_owed(chosen)
        _require_all_found(chosen, asked)
        with db.transaction():
            done = [
                row
                for one in chosen
                for row in db.rows(
                    "operations/authorize.sql",
                    feed=one.tables.feed.name,
                    lines=one.lines,
                    revisions=one.revisions,
                    cancelled=list(one.cancelled),
                    by=by,
                    reason=reason,
                )
            ]
        for one in chosen:
            _clear_cancelled(db, one)
        return done


def _choose(db: Database, tables: FeedTables, asked: _Asked, lines: str) -> _Chosen:
    feed, inputs = tables.feed, tables.inputs
    values = {"feed": feed.name, "lines": lines, "batch_ids": asked.batch_ids, "dates": asked.dates}
    present: dict[str, dict[str, bool]] = defaultdict(dict)
    with inputs.reading(landing=False):
        declared = inputs.declared(None if asked.dates else asked.batch_ids)
        for row in db.rows("operations/read_revisions.sql", **values, declared=declared):
            present[row["batch_id"]][row["manifest_revision"]] = row["is_valid"]
        gone = {row["batch_id"]: row for row in db.rows("operations/gone_batches.sql", **values, declared=declared)}
    revisions = {batch_id: _revision(feed, batch_id, found, asked.revision) for batch_id, found in present.items()}
    if gone:
        with inputs.reading():
            for batch_id in db.column(
                "operations/landed_unpublished.sql", feed=feed.name, landed=inputs.landed(set(gone))
            ):
                del gone[batch_id]
    revisions |= {batch_id: row["manifest_revision"] for batch_id, row in gone.items()}
    cancelled = {batch_id: [BatchPartition(*one) for one in row["empty_partitions"]] for batch_id, row in gone.items()}
    return _Chosen(tables, lines, revisions, cancelled)


def _revision(feed: Feed, batch_id: str, is_valid: dict[str, bool], revision: str | None) -> str:
    present = f"Its revisions are: {', '.join(is_valid)}."
    if revision is None and len(is_valid) != 1:
        raise UsageError(f"Batch {batch_id} does not have exactly one revision, so name one with --revision. {present}")
    revision = next(iter(is_valid)) if revision is None else revision
    if revision not in is_valid:
        raise UsageError(f"{feed.manifest.label} has no revision {revision} of batch {batch_id}. {present}")
    if not is_valid[revision]:
        raise UsageError(
            f"Revision {revision} of batch {batch_id} has a NULL field or declares a partition twice, so it "
            "cannot be authorized. `partition-gate run --audit-only` names the lines."
        )
    return revision


def _keep_late_feeds_owed(chosen: list[_Chosen]) -> None:
    """If one feed of a delivery has a manifest for a batch, another that has none is late, and is not cancelled."""
    declared = {batch_id for one in chosen for batch_id in one.revisions.keys() - one.cancelled.keys()}
    for one in chosen:
        for batch_id in declared & one.cancelled.keys():
            del one.cancelled[batch_id], one.revisions[batch_id]


def _require_all_found(chosen: list[_Chosen], asked: _Asked) -> None:
    found, manifest = {batch_id for one in chosen for batch_id in one.revisions}, chosen[0].tables.feed.manifest.label
    if missing := sorted(set(asked.batch_ids) - found):
        raise UsageError(
            f"{manifest} has no revision of batch {missing[0]}. Nor can the batch be cancelled: that is for one which "
            "the gate has judged, which still owes something, and which has no unpublished rows in the landing table."
        )
    if asked.dates and not found:
        raise UsageError("{} declares no batch from {} to {}.".format(manifest, *asked.dates))


def _clear_cancelled(db: Database, chosen: _Chosen) -> None:
    """Take cancelled batches out of every status. What is published of them stays."""
    plan, feed = Plan(), chosen.tables.feed.name
    for partitions in chosen.cancelled.values():
        for partition in partitions:
            plan.remove(partition, "dropped", 0)
    if plan.removals:
        publish(db, [Change(chosen.tables, plan)])
    if chosen.cancelled:
        holding = db.column(
            "select distinct batch_id from {{ ledger }}.published_partition"
            " where feed = {{ feed }} and batch_id = any({{ batch_ids }}::text[])",
            feed=feed,
            batch_ids=list(chosen.cancelled),
        )
        retire(db, feed, chosen.cancelled.keys() - set(holding))
