"""Has dbt merge a model's missing keys through the model's own SQL, and rebuild what is downstream of it."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from shlex import join
from typing import Any

from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.late_rows.comparison import Comparison, Pair
from partition_gate_dagster.late_rows.reconcile import Reconciliation, reconcile
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.project import dbt_package
from partition_gate_dagster.project.dbt import DbtGraph, select_only
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.text import counted

_MACRO = "macro.partition_gate.newly_loaded"


@dataclass(frozen=True)
class Repair:
    """`outcome` is `nothing_missing`, `unsupported`, `dry_run`, `repaired` or `incomplete`."""

    outcome: str
    message: str
    before: Reconciliation
    after: Reconciliation | None = None
    rows_written: int = 0
    # dbt's unique ids, the repaired model's first.
    models: Sequence[str] = ()
    full_refresh_command: str | None = None

    @property
    def exit_code(self) -> int:
        return (self.after or self.before).exit_code

    def document(self) -> dict[str, Any]:
        """The reconciliation as it now stands, and under `repair` what was done."""
        done = {
            "outcome": self.outcome,
            "message": self.message,
            "rows_written": self.rows_written,
            "models": list(self.models),
            "full_refresh_command": self.full_refresh_command,
            "before": self.before.document(),
        }
        return {**(self.after or self.before).document(), "repair": done}


def repair(
    project: Project,
    comparison: Comparison,
    *,
    dry_run: bool = False,
    keys_to: Path | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Repair:
    project.profile.require_postgres("`reconcile`")
    with Database(project.profile) as db:
        model = Pair(db, comparison).model
        with advisory_lock(db, f"repair {model.sql}", lambda: progress("Waiting for another repair of the model")):
            progress("Reconciling")
            before = reconcile(db, comparison, keys_to)
            if not before.missing_rows:
                message = "A repair only adds missing rows." if before.has_surplus else "There is nothing to repair."
                return Repair("nothing_missing", message, before)
            progress("Reading the dbt project")
            graph = _parse(project)
            node = _model_of(graph, model.schema, model.name)
            downstream = _downstream(graph, node)
            plan = _plan(project, graph, node, downstream, before)
            if dry_run or plan.outcome == "unsupported":
                return plan
            progress(f"Merging {counted(before.missing_rows, 'missing key')} into {node.name}")
            zone = db.value("late_rows/default_timezone")
            written = _rebuild(project, graph, node, downstream, comparison.where, zone)
            progress("Reconciling again")
            after = reconcile(db, comparison)
    message = f"dbt wrote {counted(written, 'row')} to {node.name}{_and_downstream('rebuilt', downstream)}"
    if after.missing_rows:
        message += (
            f" The model still lacks {counted(after.missing_rows, 'row')}: its SQL leaves them out (state its "
            "filter with --where), their key is NULL, or they arrived during the repair."
        )
    outcome = "incomplete" if after.missing_rows else "repaired"
    return replace(plan, outcome=outcome, message=message, after=after, rows_written=written)


def _parse(project: Project) -> DbtGraph:
    # A project that has never installed our package is still told how to repair its model.
    return project.take_graph() if (project.directory / dbt_package.VENDORED).is_dir() else project.dbt.parse()


def _model_of(graph: DbtGraph, schema: str, name: str) -> Any:
    for node in graph.nodes.values():
        if node.resource_type == "model" and (node.schema, node.alias) == (schema, name):
            return node
    raise UsageError(f"--repair: no dbt model of this project and target builds {schema}.{name}.")


def _plan(project: Project, graph: DbtGraph, node: Any, downstream: list[Any], before: Reconciliation) -> Repair:
    if node.config.materialized != "incremental" or not _calls_our_macro(graph, node):
        command = _dbt_run(project, f"{node.name}+")
        message = (
            f"{node.name} is not an incremental model that uses partition_gate.newly_loaded, so its missing rows "
            f"cannot be merged alone. Change {node.original_file_path} to use it, or rebuild everything: {command}"
        )
        if node.config.full_refresh is False:
            message += " (first remove the model's `full_refresh: false`)"
        return Repair("unsupported", message, before, full_refresh_command=command)
    message = (
        f"Nothing was changed. A repair would merge {counted(before.missing_rows, 'missing key')} into {node.name}"
        + _and_downstream("rebuild", downstream)
    )
    return Repair("dry_run", message, before, models=[model.unique_id for model in (node, *downstream)])


def _and_downstream(verb: str, downstream: list[Any]) -> str:
    pinned = [m.name for m in downstream if m.config.materialized == "incremental" and m.config.full_refresh is False]
    rebuilt = [model.name for model in downstream if model.name not in pinned]
    text = f", and {verb} {', '.join(rebuilt)} in full." if rebuilt else "."
    if pinned:
        text += f" Reconcile {', '.join(pinned)} next: `full_refresh: false` allows only an incremental run."
    return text


def _calls_our_macro(graph: DbtGraph, node: Any) -> bool:
    seen: set[str] = set()
    waiting = list(node.depends_on.macros)
    while waiting:
        if (name := waiting.pop()) not in seen and name in graph.macros:
            seen.add(name)
            waiting += graph.macros[name].depends_on.macros
    return _MACRO in seen


def _downstream(graph: DbtGraph, node: Any) -> list[Any]:
    """Return the models built from this one, nearest first. The gate's own are written only by a gate run."""
    graph.build_parent_and_child_maps()
    found = [node.unique_id]
    for parent in found:
        found += [child for child in graph.child_map[parent] if child.startswith("model.") and child not in found]
    models = [graph.nodes[unique_id] for unique_id in found[1:]]
    return [model for model in models if not model.config.materialized.startswith(("ephemeral", "partition_gate_"))]


def _rebuild(
    project: Project, graph: DbtGraph, node: Any, downstream: list[Any], where: str | None, timezone: str
) -> int:
    """Run the model and its descendants in one dbt command, and return how many rows it wrote to the model."""
    node.config.meta = {**node.config.meta, "partition_gate_repair": where or "true"}
    node.config.full_refresh = False
    # Repaired rows keep their old load times, so an incremental model further down would pass them over too.
    for model in downstream:
        model.config.full_refresh = model.config.full_refresh is not False
    with tempfile.TemporaryDirectory(prefix="partition-gate-") as target:
        arguments = ["run", *select_only([node, *downstream]), "--no-empty", "--no-write-json"]
        done = project.dbt.invoke(arguments, target_path=Path(target), graph=graph, timezone=timezone)
    merged = next((result for result in done.results if result.node.unique_id == node.unique_id), None)
    if merged is None or str(merged.status) != "success":
        raise GateError(f"dbt could not repair {node.name}, which is unchanged: {' '.join(done.failures())}")
    if not done.success:
        raise GateError(
            f"The missing rows are in {node.name}, but dbt could not rebuild what is downstream: "
            f"{' '.join(done.failures())} Fix that, then run: {_dbt_run(project, *(m.name for m in downstream))}"
        )
    return int(merged.adapter_response.get("rows_affected", 0))


def _dbt_run(project: Project, *selection: str) -> str:
    places = ["--project-dir", str(project.directory), "--profiles-dir", str(project.profile.directory)]
    return join(["dbt", "run", "--full-refresh", "--select", *selection, *places])
