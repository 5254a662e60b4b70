"""Authorizing a manifest's revision."""

from datetime import date

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.gate.control_models import build_control_models
from partition_gate_dagster.gate.session import open_session
from partition_gate_dagster.ledger.database import Database, Row
from partition_gate_dagster.operations.signatures import require_signature
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.templates import Sql


def authorize(project: Project, feed: Feed, batch_id: str, revision: str, by: str, reason: str) -> Row:
    """Authorize the revision as it now stands, and close it: any later change to it is MANIFEST_ALTERED."""
    [authorization] = authorize_all(project, feed, [batch_id], None, revision, by, reason)
    return authorization


def authorize_all(
    project: Project,
    feed: Feed,
    batch_ids: list[str],
    dates: tuple[date, date] | None,
    revision: str | None,
    by: str,
    reason: str,
) -> list[Row]:
    """Authorize these batches and those that declare these dates, all or none. Each has `revision`, or only one."""
    require_signature(by, reason)
    with open_session(project, [feed]) as session:
        db, inputs = session.db, session.feeds[0].inputs
        build_control_models(project, feed, db)
        with inputs.reading(landing=False):
            if dates:
                first, last = dates
                dated = db.column("operations/declared_between", declared=inputs.declared(), first=first, last=last)
                if not dated:
                    raise UsageError(f"{feed.manifest.label} declares no batch from {first} to {last}.")
                batch_ids = sorted({*batch_ids, *dated})
            return [_authorize(db, feed, inputs.declared([one]), one, revision, by, reason) for one in batch_ids]


def _authorize(
    db: Database, feed: Feed, declared: Sql, batch_id: str, revision: str | None, by: str, reason: str
) -> Row:
    values = {"declared": declared, "batch_id": batch_id}
    revisions = {
        row["manifest_revision"]: row["is_valid"] for row in db.rows("operations/describe_revisions", **values)
    }
    present = f" Its revisions are: {', '.join(revisions)}." if revisions else ""
    if revision is None and len(revisions) != 1:
        raise UsageError(f"Batch {batch_id} does not have exactly one revision, so name one with --revision.{present}")
    revision = next(iter(revisions)) if revision is None else revision
    if revision not in revisions:
        raise UsageError(f"{feed.manifest.label} has no revision {revision} of batch {batch_id}.{present}")
    if not revisions[revision]:
        raise UsageError(
            f"Revision {revision} of batch {batch_id} has a NULL field or declares a partition twice, so it "
            "cannot be authorized. `partition-gate run --audit-only` names the lines."
        )
    [authorization] = db.rows("operations/authorize", **values, revision=revision, feed=feed.name, by=by, reason=reason)
    return authorization
