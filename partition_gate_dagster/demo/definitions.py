"""The example project in Dagster: the gate's definitions, merged with a user's own over the same dbt project."""

import os
from collections.abc import Iterator
from typing import Any

import dagster as dg
from dagster_dbt import DbtCliResource, dbt_assets

from partition_gate_dagster.demo.workspace import PROJECT_VARIABLE, example_project
from partition_gate_dagster.orchestration.asset_specs import description_of
from partition_gate_dagster.orchestration.definitions import project_definitions
from partition_gate_dagster.orchestration.gated_feed import GatedFeed
from partition_gate_dagster.orchestration.internals import dbt_resource
from partition_gate_dagster.orchestration.loaded_project import LoadedProject, load_project
from partition_gate_dagster.orchestration.models import model_assets

MART = "daily_totals"


def example_definitions(project: LoadedProject) -> dg.Definitions:
    """This does what `build_definitions` and `partitioned_dbt_assets` do, over one parse of the project."""
    # The demo on Trino has the weather alone.
    if "source_events" not in project.feeds:
        return project_definitions(project)
    mart = model_assets(GatedFeed(project, project.feed("source_events")), MART, None, None)

    @dbt_assets(manifest=project.manifest, exclude=f"tag:partition_gate {MART}")
    def models(context: dg.AssetExecutionContext, dbt: DbtCliResource) -> Iterator[Any]:
        yield from dbt.cli(["build"], context=context).stream()

    raw = project.spec("source.example.freight.shipment_events")
    shipments = dg.AssetSpec(raw.key, description=description_of(raw, "shipment_events", "Shipment events."))
    dbt = dbt_resource(project_dir=project.dbt_project)
    own = dg.Definitions(assets=[mart, models, shipments], resources={"dbt": dbt}, executor=dg.in_process_executor)
    return dg.Definitions.merge(project_definitions(project), own)


@dg.definitions
def definitions() -> dg.Definitions:
    return example_definitions(load_project(os.environ.get(PROJECT_VARIABLE) or example_project()))
