"""`audit-incrementals --compare` as an asset check on each incremental model, with a job and a schedule."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator

from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.incremental_audit.compare.models import compare_model, is_incremental
from partition_gate_dagster.incremental_audit.compare.outcome import RebuildComparison
from partition_gate_dagster.incremental_audit.compare.settings import settings_of
from partition_gate_dagster.orchestration.late_rows import runner_of
from partition_gate_dagster.orchestration.loaded_project import LoadedProject, ProjectLike, load_project
from partition_gate_dagster.project.dbt_adapter import open_adapter
from partition_gate_dagster.text import printable

_CHECK = "equals_full_rebuild"
_JOB = "compare_incrementals"


def rebuild_checks(
    project: ProjectLike, *, cron_schedule: str = "0 5 * * 0", translator: DagsterDbtTranslator | None = None
) -> dg.Definitions:
    """Return the check `equals_full_rebuild` for each incremental model, and a job and a schedule that run it.

    Args:
        project: As for `build_definitions`. Give a DbtProject if the gate does not run on your warehouse.
        cron_schedule: When to compare, in UTC. The schedule starts stopped.
        translator: As for `build_definitions`.
    """
    return _definitions(load_project(project, translator), cron_schedule)


def _definitions(project: LoadedProject, cron_schedule: str) -> dg.Definitions:
    models = {
        project.spec(node.unique_id).key: node.unique_id
        for node in project.graph.nodes.values()
        if node.resource_type == "model" and is_incremental(node) and node.language == "sql"
        if not settings_of(node).skip
    }
    if not models:
        raise UsageError(f"rebuild_checks: {project.dbt_project.project_dir} has no incremental model to compare.")
    description = "The table holds what a full rebuild of the model would give."

    @dg.multi_asset_check(
        name="compare_with_full_rebuilds",
        specs=[dg.AssetCheckSpec(_CHECK, asset=key, description=description) for key in models],
        can_subset=True,
    )
    def checks(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        keys = sorted(check.asset_key for check in context.selected_asset_check_keys)
        try:
            with open_adapter(runner_of(project)) as adapter:
                nodes = [adapter.graph.nodes.get(models[key]) for key in keys]
                gone = RebuildComparison("It is not in the dbt project, or is disabled in this target.")
                comparisons = [compare_model(adapter, node) if node else gone for node in nodes]
        except GateError as error:
            raise dg.Failure(printable(error)) from None
        yield from map(_result, keys, comparisons)

    job = dg.define_asset_job(
        _JOB,
        selection=dg.AssetSelection.checks(checks),
        description="Compare each incremental model with its full rebuild. It writes nothing.",
    )
    schedule = dg.ScheduleDefinition(name=f"{_JOB}_schedule", job=job, cron_schedule=cron_schedule)
    return dg.Definitions(asset_checks=[checks], jobs=[job], schedules=[schedule])


def _result(key: dg.AssetKey, comparison: RebuildComparison) -> dg.AssetCheckResult:
    metadata: dict[str, Any] = {name: value for name, value in comparison.document().items() if name != "reason"}
    return dg.AssetCheckResult(
        asset_key=key,
        check_name=_CHECK,
        passed=comparison.outcome == "equal",
        severity=dg.AssetCheckSeverity.WARN if comparison.why_not else dg.AssetCheckSeverity.ERROR,
        description=printable(comparison.reason),
        metadata={name: value for name, value in metadata.items() if value or name.endswith("_rows")},
    )
