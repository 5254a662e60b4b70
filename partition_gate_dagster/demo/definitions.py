"""The example project in Dagster: the gate's definitions, merged with a user's own over the same dbt project."""

import os
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator, DbtCliResource, dbt_assets

from partition_gate_dagster.demo.workspace import PROJECT_VARIABLE, example_project
from partition_gate_dagster.orchestration.definitions import dbt_manifest, project_definitions
from partition_gate_dagster.project.project import Project

# `eager()` would wait for every upstream partition, and those that nobody declared stay grey for good.
AFTER_PUBLICATION = (
    dg.AutomationCondition.any_deps_updated().since_last_handled()
    & ~dg.AutomationCondition.any_deps_in_progress()
    & ~dg.AutomationCondition.in_progress()
)


class Translator(DagsterDbtTranslator):
    def get_automation_condition(self, dbt_resource_props: Mapping[str, Any]) -> dg.AutomationCondition[Any] | None:
        return AFTER_PUBLICATION if "after_publication" in dbt_resource_props.get("tags", ()) else None


def example_definitions(project: Project) -> dg.Definitions:
    manifest = dbt_manifest(project)

    @dbt_assets(manifest=manifest, exclude="tag:partition_gate", dagster_dbt_translator=Translator())
    def models(context: dg.AssetExecutionContext, dbt: DbtCliResource) -> Iterator[Any]:
        yield from dbt.cli(["build"], context=context).stream()

    dbt = DbtCliResource(
        project_dir=project.directory,
        profiles_dir=project.profile.directory,
        dbt_executable=Path(sysconfig.get_path("scripts"), "dbt"),
    )
    marts = dg.AutomationConditionSensorDefinition(
        "marts",
        target=dg.AssetSelection.assets(models),
        default_status=dg.DefaultSensorStatus.RUNNING,
        minimum_interval_seconds=15,
    )
    own = dg.Definitions(assets=[models], sensors=[marts], resources={"dbt": dbt}, executor=dg.in_process_executor)
    return dg.Definitions.merge(project_definitions(project, manifest), own)


@dg.definitions
def definitions() -> dg.Definitions:
    return example_definitions(Project(os.environ.get(PROJECT_VARIABLE) or example_project()))
