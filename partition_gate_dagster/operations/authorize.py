"""Authorizing a manifest's revision."""

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.gate.control_models import build_control_models
from partition_gate_dagster.gate.runner import feed_session
from partition_gate_dagster.ledger.database import Row
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.warehouses.postgres.inputs import inspect_controls


def require_signature(by: str, reason: str) -> None:
    """Every departure from the rule has a name and a reason on it."""
    for flag, value in (("--by", by), ("--reason", reason)):
        if not value.strip():
            raise UsageError(f"{flag} must not be empty.")


def authorize(project: Project, feed: Feed, batch_id: str, revision: str, by: str, reason: str) -> Row:
    """Authorize the revision as it now stands, and close it: any later change to it is MANIFEST_ALTERED."""
    require_signature(by, reason)
    with feed_session(project, feed) as db:
        build_control_models(project, feed, db)
        controls = inspect_controls(db, feed)
        values = {"declared": controls.declared([batch_id]), "batch_id": batch_id, "revision": revision}
        with db.snapshot(controls.relations, feed.settings.timezone):
            [found] = db.rows("operations/describe_revision", **values)
            if not found["lines"]:
                present = f" Its revisions are: {', '.join(found['revisions'])}." if found["revisions"] else ""
                raise UsageError(f"{feed.manifest.label} has no revision {revision} of batch {batch_id}.{present}")
            if found["lines"] != found["partitions"]:
                raise UsageError(
                    f"Revision {revision} of batch {batch_id} has a NULL field or declares a partition twice, so it "
                    "cannot be authorized. `partition-gate run --audit-only` names the lines."
                )
            [authorization] = db.rows("operations/authorize", **values, feed=feed.name, by=by, reason=reason)
    return authorization
