"""Has dbt merge a model's missing keys through the model's own SQL, and rebuild what is downstream of it."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from shlex import join
from typing import Any

from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.late_rows.comparison import Comparison, Relation
from partition_gate_dagster.late_rows.reconcile import open_reconciler, reconcile, reconcile_with
from partition_gate_dagster.late_rows.reconciliation import Reconciliation
from partition_gate_dagster.project.dbt import Dbt, DbtGraph
from partition_gate_dagster.project.dbt_adapter import parse_project
from partition_gate_dagster.project.dbt_nodes import mark_for_repair, select_only
from partition_gate_dagster.project.lineage import macros_called
from partition_gate_dagster.text import counted

_MACRO = "macro.partition_gate.newly_loaded"


@dataclass(frozen=True)
class Repair:
    """`outcome` is `nothing_missing`, `unsupported`, `dry_run`, `repaired` or `incomplete`."""

    outcome: str
    message: str
    before: Reconciliation
    after: Reconciliation | None = None
    # None where the adapter does not say.
    rows_written: int | None = 0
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
    dbt: Dbt,
    comparison: Comparison,
    *,
    dry_run: bool = False,
    keys_to: Path | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Repair:
    with (
        open_reconciler(dbt, comparison) as reconciler,
        reconciler.repair_lock(lambda: progress("Waiting for another repair of the model")),
    ):
        progress("Reconciling")
        before = reconcile_with(reconciler, keys_to)
        if not before.missing_rows:
            message = "A repair only adds missing rows." if before.has_surplus else "There is nothing to repair."
            return Repair("nothing_missing", message, before)
        progress("Reading the dbt project")
        graph = parse_project(dbt)
        node = _model_of(graph, reconciler.pair.model)
        downstream = _downstream(graph, node)
        plan = _plan(dbt, graph, node, downstream, before)
        if dry_run or plan.outcome == "unsupported":
            return plan
        progress(f"Merging {counted(before.missing_rows, 'missing key')} into {node.name}")
        written = _rebuild(dbt, graph, node, downstream, comparison.where, reconciler.session_timezone())
        progress("Reconciling again")
        # Opened anew, because each dbt command replaces the adapter.
        after = reconcile(dbt, comparison)
    rows = "the missing keys" if written is None else counted(written, "row")
    message = f"dbt wrote {rows} to {node.name}{_and_downstream('rebuilt', downstream)}"
    if after.missing_rows:
        message += (
            f" The model still lacks {counted(after.missing_rows, 'row')}: its SQL leaves them out (state its "
            "filter with --where), their key is NULL, or they arrived during the repair."
        )
    outcome = "incomplete" if after.missing_rows else "repaired"
    return replace(plan, outcome=outcome, message=message, after=after, rows_written=written)


def _model_of(graph: DbtGraph, table: Relation) -> Any:
    """A warehouse may fold the case of the names that dbt gives it, so the exact spelling only comes first."""
    place = (table.database or "", table.schema, table.name)
    models = {
        (node.database or "", node.schema, node.alias): node
        for node in graph.nodes.values()
        if node.resource_type == "model"
    }
    alike = (node for names, node in models.items() if str(names).lower() == str(place).lower())
    if node := models.get(place) or next(alike, None):
        return node
    raise UsageError(f"--repair: no dbt model of this project and target builds {table.label}.")


def _plan(dbt: Dbt, graph: DbtGraph, node: Any, downstream: list[Any], before: Reconciliation) -> Repair:
    if node.config.materialized != "incremental" or _MACRO not in macros_called(graph, node):
        command = _dbt_run(dbt, f"{node.name}+")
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


def _downstream(graph: DbtGraph, node: Any) -> list[Any]:
    """Return the models built from this one, nearest first. The gate's own are written only by a gate run."""
    graph.build_parent_and_child_maps()
    found = [node.unique_id]
    for parent in found:
        found += [child for child in graph.child_map[parent] if child.startswith("model.") and child not in found]
    models = [graph.nodes[unique_id] for unique_id in found[1:]]
    return [model for model in models if not model.config.materialized.startswith(("ephemeral", "partition_gate_"))]


def _rebuild(
    dbt: Dbt, graph: DbtGraph, node: Any, downstream: list[Any], where: str | None, timezone: str
) -> int | None:
    """Run the model and its descendants in one dbt command, and return how many rows it wrote to the model."""
    mark_for_repair(node, where or "true", downstream)
    with tempfile.TemporaryDirectory(prefix="partition-gate-") as target:
        arguments = ["run", *select_only([node, *downstream]), "--no-empty", "--no-write-json"]
        done = dbt.invoke(arguments, target_path=Path(target), graph=graph, timezone=timezone)
    merged = next((result for result in done.results if result.node.unique_id == node.unique_id), None)
    if merged is None or str(merged.status) != "success":
        raise GateError(f"dbt could not repair {node.name}: {' '.join(done.failures())}")
    if not done.success:
        raise GateError(
            f"The missing rows are in {node.name}, but dbt could not rebuild what is downstream: "
            f"{' '.join(done.failures())} Fix that, then run: {_dbt_run(dbt, *(m.name for m in downstream))}"
        )
    written = merged.adapter_response.get("rows_affected")
    return None if written is None or written < 0 else int(written)


def _dbt_run(dbt: Dbt, *selection: str) -> str:
    places = ["--project-dir", str(dbt.project_dir), "--profiles-dir", str(dbt.profile.directory)]
    return join(["dbt", "run", "--full-refresh", "--select", *selection, *places, "--target", dbt.profile.target])
