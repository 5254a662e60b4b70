"""Brings a manifest or completions that is a dbt model up to date, before the gate reads it."""

import tempfile
from pathlib import Path

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.project.dbt import Invocation
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.templates import Sql


def build_control_models(project: Project, feed: Feed, db: Database) -> None:
    """Build the models, unless all are views that already hold the project's code.

    dbt drops whatever depends on a view that it builds. Anyone may have built one from other code, so the database's
    own definition is what is compared.
    """
    models = [node for node in feed.controls if node.unique_id.startswith("model.")]
    if not models:
        return
    with advisory_lock(db, "control models"):
        if all(node.materialized == "view" for node in models) and _hold_their_code(project, feed, db, models):
            return
        done = _invoke(project, feed, ["run"], models)
    if not done.success:
        names = " and ".join(node.name for node in models)
        raise UsageError(f"dbt could not build {names}: {' '.join(done.failures())}")


def _hold_their_code(project: Project, feed: Feed, db: Database, views: list[Node]) -> bool:
    compiled = _invoke(project, feed, ["compile", "--no-populate-cache", "--indirect-selection=empty"], views)
    code = {result.node.unique_id: result.node.compiled_code for result in compiled.results}
    if not all(code.get(view.unique_id) for view in views):
        return False
    try:
        with db.snapshot([], feed.settings.timezone):
            return all(
                db.value("gate/view_holds", view=view.relation.text, code=Sql(code[view.unique_id])) for view in views
            )
    except WarehouseError:
        # dbt's own attempt to build them says what is wrong.
        return False


def _invoke(project: Project, feed: Feed, command: list[str], models: list[Node]) -> Invocation:
    arguments = [*command, "--no-empty", "--no-write-json", "--select", *(node.name for node in models)]
    with tempfile.TemporaryDirectory(prefix="partition-gate-") as target:
        return project.dbt.invoke(
            arguments, target_path=Path(target), graph=project.take_graph(), timezone=feed.settings.timezone
        )
