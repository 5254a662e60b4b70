"""Puts the definitions of a project's feeds together."""

from collections import Counter
from collections.abc import Mapping
from os import PathLike
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator

from partition_gate_dagster.orchestration import internals
from partition_gate_dagster.orchestration.assets import gate_assets, node_spec
from partition_gate_dagster.orchestration.gated_feed import GatedFeed
from partition_gate_dagster.orchestration.jobs import feed_jobs
from partition_gate_dagster.orchestration.late_rows import late_row_definitions
from partition_gate_dagster.orchestration.partitions import partitions_def
from partition_gate_dagster.orchestration.triggers import completions_sensor, schedules
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project


def definitions_for(project_dir: str | PathLike[str]) -> dg.Definitions:
    project = Project(project_dir)
    return project_definitions(project, dbt_manifest(project))


def dbt_manifest(project: Project) -> Mapping[str, Any]:
    """Return what dbt would write as manifest.json, which is what dagster-dbt reads."""
    written: Mapping[str, Any] = project.graph.writable_manifest().to_dict(omit_none=False, context={"artifact": True})
    return written


def project_definitions(project: Project, manifest: Mapping[str, Any]) -> dg.Definitions:
    translator = DagsterDbtTranslator()
    feeds = project.feeds.values()
    readers = Counter(node.unique_id for feed in feeds for node in {feed.landing, *feed.controls})
    shared = {node.unique_id: (feed, node) for feed in feeds for node in feed.controls if readers[node.unique_id] > 1}
    landings = {feed.landing.unique_id for feed in feeds}
    # A control table that serves several feeds has no one feed's partitions.
    unpartitioned = [
        node_spec(manifest, translator, feed, node)
        for feed, node in shared.values()
        if not node.materialized and node.unique_id not in landings
    ]
    with internals.preview_features():
        each = [_feed_definitions(project, feed, manifest, translator, set(shared)) for feed in feeds]
    return dg.Definitions.merge(dg.Definitions(assets=unpartitioned), late_row_definitions(project), *each)


def _feed_definitions(
    project: Project, feed: Feed, manifest: Mapping[str, Any], translator: DagsterDbtTranslator, shared: set[str]
) -> dg.Definitions:
    specs = [node_spec(manifest, translator, feed, node) for node in (feed.landing, feed.census, feed.published)]
    gated = GatedFeed(project, feed, partitions_def(feed), *(spec.key for spec in specs))
    assets = gate_assets(gated, specs)
    # A control table that is a dbt model is the user's to define, with the rest of their models.
    controls = [
        node_spec(manifest, translator, feed, node).replace_attributes(partitions_def=gated.partitions)
        for node in dict.fromkeys(feed.controls)
        if not node.materialized and node.unique_id not in shared
    ]
    gate = dg.define_asset_job(
        f"{feed.name}_gate",
        description="Judge the batches of the chosen partitions, after loading those that fail, and publish.",
        selection=dg.AssetSelection.assets(assets),
        tags=gated.tags,
        executor_def=dg.in_process_executor,
    )
    jobs = feed_jobs(gated)
    return dg.Definitions(
        assets=[assets, *controls],
        jobs=[gate, *jobs.values()],
        sensors=[completions_sensor(gated, jobs["judge"])],
        schedules=schedules(gated, jobs["judge"], jobs["sweep"]),
    )
