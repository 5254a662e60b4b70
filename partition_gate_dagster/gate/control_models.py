"""Brings a manifest or completions that is a dbt model up to date, before the gate reads it."""

import tempfile
from pathlib import Path
from typing import Any

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.gate.roster_seeds import is_loaded, point_at_clean_copy, read_seed, table_columns
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.project.dbt import Invocation
from partition_gate_dagster.project.dbt_nodes import select_only
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.project.roster import models_reading, roster_models, roster_seeds
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.open_tables import warehouse_of


def build_control_models(project: Project, feed: Feed, db: Database) -> None:
    """Build the models, unless all are views that already hold the project's code.

    Building a view drops whatever depends on it, so it is avoided. Anyone may have built it from other code, so the
    comparison is with the definition in the database.
    """
    controls = [node.unique_id for node in feed.controls if node.unique_id.startswith("model.")]
    if not controls:
        return
    models = [*roster_models(project.graph, feed), *(project.graph.nodes[unique_id] for unique_id in controls)]
    with advisory_lock(db, "control models"):
        for unique_id in [seed.unique_id for seed in roster_seeds(project.graph, feed)]:
            _load_seed(project, feed, db, project.graph.nodes[unique_id], controls)
        if all(node.config.materialized == "view" for node in models) and _hold_their_code(project, feed, db, models):
            return
        done = _invoke(project, feed, ["run", "--no-empty"], [node.unique_id for node in models])
    if not done.success:
        names, failures = " and ".join(node.name for node in models), " ".join(done.failures())
        advice = f" If it reads a model that is not built yet, run `dbt build --select +{models[-1].name}`."
        raise UsageError(f"dbt could not build {names}: {failures}{advice if 'does not exist' in failures else ''}")


def _load_seed(project: Project, feed: Feed, db: Database, seed: Any, controls: list[str]) -> None:
    file = read_seed(project, seed)
    if is_loaded(db, seed, file):
        return
    command, columns = ["seed"], table_columns(db, seed)
    if columns and (added := [name for name in file.names if name not in columns]):
        # To add a column dbt drops the table, and every view on it. The gate builds only its own views again.
        if others := [node.name for node in models_reading(project.graph, seed) if node.unique_id not in controls]:
            raise UsageError(
                f"{seed.original_file_path} has a new column `{added[0]}`, and {others[0]} reads it too. "
                f"Create the table again with `dbt seed --full-refresh --select {seed.name}`, "
                f"and then run `dbt run --select {seed.name}+1`."
            )
        command.append("--full-refresh")
    with tempfile.TemporaryDirectory(prefix="partition-gate-") as folder:
        point_at_clean_copy(seed, file, Path(folder))
        done = _invoke(project, feed, command, [seed.unique_id])
    if not done.success:
        raise UsageError(f"dbt could not load {seed.name}: {' '.join(done.failures())}")


def _hold_their_code(project: Project, feed: Feed, db: Database, views: list[Any]) -> bool:
    command = ["compile", "--no-empty", "--no-populate-cache"]
    compiled = _invoke(project, feed, command, [view.unique_id for view in views])
    code = {result.node.unique_id: result.node.compiled_code for result in compiled.results}
    if not all(code.get(view.unique_id) for view in views):
        return False
    try:
        holds, timezone = warehouse_of(db).view_holds, feed.settings.timezone
        return all(holds(Sql(view.relation_name), Sql(code[view.unique_id]), timezone) for view in views)
    except WarehouseError:
        # Let dbt try to build them, because its error says what is wrong.
        return False


def _invoke(project: Project, feed: Feed, command: list[str], unique_ids: list[str]) -> Invocation:
    graph = project.take_graph()
    arguments = [*command, "--no-write-json", *select_only(graph.nodes[unique_id] for unique_id in unique_ids)]
    with tempfile.TemporaryDirectory(prefix="partition-gate-") as target:
        return project.dbt.invoke(arguments, target_path=Path(target), graph=graph, timezone=feed.settings.timezone)
