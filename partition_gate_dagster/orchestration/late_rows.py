"""The job that repairs lost rows. The check that finds them is a dbt test, which dagster-dbt makes an asset check."""

import dagster as dg
from pydantic import Field

from partition_gate_dagster.errors import GateError, UsageError, suggest
from partition_gate_dagster.late_rows.declared import comparison_of, reconciliation_tests
from partition_gate_dagster.late_rows.repair import repair
from partition_gate_dagster.orchestration.loaded_project import LoadedProject
from partition_gate_dagster.project.dbt import Dbt
from partition_gate_dagster.project.dbt_adapter import dbt_of, parse_project


class RepairConfig(dg.Config):
    models: list[str] = Field(default=[], description="By default, every model that has the test `reconciles_with`.")
    dry_run: bool = Field(default=False, description="Only say what would be done.")


def late_row_definitions(project: LoadedProject) -> dg.Definitions:
    if not reconciliation_tests(project.graph):
        return dg.Definitions()

    @dg.op(name="merge_missing_keys", description="Merges the rows that each model lacks.")
    def merge(context: dg.OpExecutionContext, config: RepairConfig) -> None:
        try:
            _repair_models(context, project, config)
        except GateError as error:
            raise dg.Failure(str(error), allow_retries=False) from None

    @dg.job(
        description="Reconcile models with their raw tables, merge the missing keys, and rebuild what is downstream.",
        executor_def=dg.in_process_executor,
    )
    def repair_late_rows() -> None:
        merge()

    return dg.Definitions(jobs=[repair_late_rows])


def runner_of(loaded: LoadedProject) -> Dbt:
    """Unlike `LoadedProject.open`, this needs no ledger, and so works on any adapter."""
    dbt = loaded.dbt_project
    named = dbt.profiles_dir != dbt.project_dir or (dbt.profiles_dir / "profiles.yml").exists()
    return dbt_of(dbt.project_dir, dbt.target, dbt.profiles_dir if named else None, dbt.profile)


def _repair_models(context: dg.OpExecutionContext, loaded: LoadedProject, config: RepairConfig) -> None:
    dbt = runner_of(loaded)
    graph = parse_project(dbt)
    tests = [(graph.nodes[test.attached_node], test) for test in reconciliation_tests(graph)]
    names = {model.name for model, _ in tests}
    for name in set(config.models) - names:
        raise UsageError(f"No model `{name}` has the test partition_gate.reconciles_with. {suggest(name, names)}")

    def asset(unique_id: str) -> dg.AssetKey:
        return loaded.spec(unique_id).key

    unrepaired = []
    for model, test in tests:
        if config.models and model.name not in config.models:
            continue
        done = repair(dbt, comparison_of(graph, test), dry_run=config.dry_run, progress=context.log.info)
        told = f"{done.before.diagnosis} {done.message}"
        context.log.info(told)
        for unique_id in done.models if done.after else ():
            context.log_event(dg.AssetMaterialization(asset(unique_id), f"Rebuilt by the repair of {model.name}."))
        facts: dict[str, int | str | None] = {
            "missing_rows_before": done.before.missing_rows,
            "missing_rows": (done.after or done.before).missing_rows,
            "rows_written": done.rows_written,
            "outcome": done.outcome,
        }
        context.log_event(dg.AssetObservation(asset(model.unique_id), told, metadata=facts))
        if done.exit_code and not config.dry_run:
            unrepaired.append(done.message)
    if unrepaired:
        raise GateError(" ".join(unrepaired))
