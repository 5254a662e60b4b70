"""The functions that users call from their own definitions."""

from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator

from partition_gate_dagster.orchestration.broken_feeds import assets_of
from partition_gate_dagster.orchestration.definitions import Upstream, project_definitions
from partition_gate_dagster.orchestration.loaded_project import ProjectLike, load_project
from partition_gate_dagster.orchestration.models import model_assets


def build_definitions(
    project_dir: ProjectLike, *, translator: DagsterDbtTranslator | None = None, upstream: Upstream | None = None
) -> dg.Definitions:
    """Return the gate's assets, checks, jobs, sensors and schedules for every feed of a dbt project.

    Args:
        project_dir: The project's folder, which is parsed; or a DbtProject, whose prepared manifest is read.
        translator: The one that your own dbt assets use, so that both give a node the same key.
        upstream: For each feed's name, the keys of the assets that load its landing table.
    """
    return project_definitions(load_project(project_dir, translator), upstream)


def feed_partitions(project: ProjectLike, feed: str) -> dg.MultiPartitionsDefinition:
    """Return a feed's partitions, by `tenant` and `business_date`, for assets of your own."""
    return assets_of(load_project(project), feed).partitions


def after_publication() -> dg.AutomationCondition[Any]:
    """Return the condition for an asset that reads a published table: after a publication, never after a refusal.

    `AutomationCondition.eager()` would wait for every upstream partition, and undeclared ones stay grey for good.
    """
    condition = dg.AutomationCondition
    updated = condition.any_deps_updated().since_last_handled()
    return (updated & ~condition.any_deps_in_progress() & ~condition.in_progress()).with_label("after_publication")


def partitioned_dbt_assets(
    project: ProjectLike,
    feed: str,
    select: str,
    *,
    exclude: str | None = None,
    translator: DagsterDbtTranslator | None = None,
    name: str | None = None,
) -> dg.AssetsDefinition:
    """Return dbt models as assets on a feed's partitions. The sensor `<feed>_models` rebuilds them.

    Args:
        project: As for `build_definitions`, whose definitions must be in the same code location.
        feed: The feed's name.
        select: A dbt selection. The gate's own models are always left out.
        exclude: A dbt selection to leave out too.
        translator: As for `build_definitions`.
        name: The op's name, which a second call for the same feed needs.
    """
    return model_assets(assets_of(load_project(project, translator), feed), select, exclude, name)
