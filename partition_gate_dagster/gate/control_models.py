"""Brings a manifest or completions that is a dbt model up to date, before the gate reads it."""

import csv
import tempfile
from pathlib import Path
from typing import Any

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.project.dbt import Invocation, select_only
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.open_tables import warehouse_of


def build_control_models(project: Project, feed: Feed, db: Database) -> None:
    """Build the models, unless all are views that already hold the project's code.

    dbt drops whatever depends on a view that it builds. Anyone may have built one from other code, so the database's
    own definition is what is compared.
    """
    models = [node for node in feed.controls if node.unique_id.startswith("model.")]
    if not models:
        return
    with advisory_lock(db, "control models"):
        _load_rosters(project, feed, db, models)
        if all(node.materialized == "view" for node in models) and _hold_their_code(project, feed, db, models):
            return
        done = _invoke(project, feed, ["run", "--no-empty"], [node.unique_id for node in models])
    if not done.success:
        names = " and ".join(node.name for node in models)
        raise UsageError(f"dbt could not build {names}: {' '.join(done.failures())}")


def _load_rosters(project: Project, feed: Feed, db: Database, models: list[Node]) -> None:
    """A tenant that was added to the roster's file is owed at once, whether or not anyone ran `dbt seed`."""
    nodes = project.graph.nodes
    parents = [nodes[name] for model in models for name in nodes[model.unique_id].depends_on.nodes if name in nodes]
    rosters = [node for node in parents if node.resource_type == "seed" and "partition_gate_roster" in node.tags]
    if changed := [seed for seed in rosters if not _holds_its_file(project, db, seed)]:
        done = _invoke(project, feed, ["seed"], [seed.unique_id for seed in changed])
        if not done.success:
            names = " and ".join(seed.name for seed in changed)
            raise UsageError(f"dbt could not load {names}: {' '.join(done.failures())}")


def _holds_its_file(project: Project, db: Database, seed: Any) -> bool:
    try:
        rows = warehouse_of(db).rows(Sql(f"select * from {seed.relation_name}"))
        with (project.directory / seed.original_file_path).open(encoding="utf-8-sig", newline="") as file:
            lines = list(csv.DictReader(file))
    except (WarehouseError, OSError, ValueError, csv.Error):
        return False
    return [{name: "" if value is None else str(value) for name, value in row.items()} for row in rows] == lines


def _hold_their_code(project: Project, feed: Feed, db: Database, views: list[Node]) -> bool:
    command = ["compile", "--no-empty", "--no-populate-cache"]
    compiled = _invoke(project, feed, command, [view.unique_id for view in views])
    code = {result.node.unique_id: result.node.compiled_code for result in compiled.results}
    if not all(code.get(view.unique_id) for view in views):
        return False
    try:
        holds, timezone = warehouse_of(db).view_holds, feed.settings.timezone
        return all(holds(view.relation, Sql(code[view.unique_id]), timezone) for view in views)
    except WarehouseError:
        # dbt's own attempt to build them says what is wrong.
        return False


def _invoke(project: Project, feed: Feed, command: list[str], unique_ids: list[str]) -> Invocation:
    graph = project.take_graph()
    arguments = [*command, "--no-write-json", *select_only(graph.nodes[unique_id] for unique_id in unique_ids)]
    with tempfile.TemporaryDirectory(prefix="partition-gate-") as target:
        return project.dbt.invoke(arguments, target_path=Path(target), graph=graph, timezone=feed.settings.timezone)
