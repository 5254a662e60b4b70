"""The gate as a Dagster component."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import dagster as dg
from dagster_dbt import DbtProject

from partition_gate_dagster.orchestration import internals
from partition_gate_dagster.orchestration.broken_feeds import assets_of
from partition_gate_dagster.orchestration.definitions import project_definitions
from partition_gate_dagster.orchestration.loaded_project import load_project
from partition_gate_dagster.orchestration.models import model_assets


class ProjectArguments(dg.Model):
    project_dir: str
    target_path: str = "target"
    profiles_dir: str | None = None
    profile: str | None = None
    target: str | None = None


def _dbt_project(context: dg.ResolutionContext, written: str | ProjectArguments) -> DbtProject:
    given = {"project_dir": written} if isinstance(written, str) else written.model_dump(exclude_none=True)
    arguments: dict[str, Any] = {name: context.resolve_value(value, as_type=str) for name, value in given.items()}
    for name in arguments.keys() & {"project_dir", "profiles_dir"}:
        arguments[name] = internals.beside_defs_file(context, arguments[name])
    return DbtProject(**arguments)


@dataclass
class PartitionGateComponent(dg.Component, dg.Resolvable):
    """Gate the feeds of a dbt project: their assets, checks, jobs, sensors and schedules.

    Give `project` and `translation` as you give them to DbtProjectComponent, and have that one exclude
    `tag:partition_gate` and whatever `models` selects.
    """

    project: Annotated[
        DbtProject,
        dg.Resolver(
            _dbt_project,
            model_field_type=str | ProjectArguments,
            description="The dbt project's folder, or its project_dir, target_path, profiles_dir, profile and target.",
        ),
    ]
    translation: internals.Translation = None
    upstream: Annotated[
        dict[str, list[str]], dg.Resolver.default(description="For each feed, the keys of the assets that load it.")
    ] = field(default_factory=dict)
    models: Annotated[
        dict[str, str], dg.Resolver.default(description="For each feed, a dbt selection to build on its partitions.")
    ] = field(default_factory=dict)
    prepare_if_dev: Annotated[
        bool, dg.Resolver.default(description="Whether `dg` and `dagster dev` parse the project when they load it.")
    ] = True

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        if self.prepare_if_dev:
            self.project.prepare_if_dev()
        project = load_project(self.project, internals.component_translator(self.project, self.translation))
        models = [model_assets(assets_of(project, name), select, None, None) for name, select in self.models.items()]
        return dg.Definitions.merge(project_definitions(project, self.upstream), dg.Definitions(assets=models))
