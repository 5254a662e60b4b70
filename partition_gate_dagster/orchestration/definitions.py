"""Puts the definitions of a project's feeds together."""

from collections.abc import Iterable, Mapping, Sequence

import dagster as dg

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.orchestration import internals
from partition_gate_dagster.orchestration.asset_specs import node_spec
from partition_gate_dagster.orchestration.assets import gate_assets
from partition_gate_dagster.orchestration.broken_feeds import assets_of, broken_definitions
from partition_gate_dagster.orchestration.gated_feed import GatedFeed
from partition_gate_dagster.orchestration.jobs import feed_jobs
from partition_gate_dagster.orchestration.late_rows import late_row_definitions
from partition_gate_dagster.orchestration.loaded_project import LoadedProject
from partition_gate_dagster.orchestration.models import models_sensor
from partition_gate_dagster.orchestration.project_sensor import project_sensor
from partition_gate_dagster.orchestration.triggers import completions_sensor, schedules
from partition_gate_dagster.project.project import choose_feed

# An asset's key, or its name as Dagster's pages write it, such as `raw/orders`.
KeyLike = dg.AssetKey | str | Sequence[str]
Upstream = Mapping[str, dg.AssetKey | str | Iterable[KeyLike]]


def project_definitions(project: LoadedProject, upstream: Upstream | None = None) -> dg.Definitions:
    loaders = {choose_feed(name, project.declared): _keys(keys) for name, keys in (upstream or {}).items()}
    declared = [assets_of(project, name) for name in project.declared]
    feeds = [one for one in declared if isinstance(one, GatedFeed)]
    landings = {one.landing_id for one in declared}
    # Control tables get no partitions, since nothing would fill them. The user's dbt assets define any models.
    controls = {
        node.unique_id: node_spec(gated, node)
        for gated in feeds
        for node in gated.feed.controls
        if not node.materialized and node.unique_id not in landings
    }
    with internals.preview_features():
        jobs = {gated.name: feed_jobs(gated) for gated in feeds}
        each = [
            _feed_definitions(one, jobs[one.name], loaders.get(one.name, []))
            if isinstance(one, GatedFeed)
            else broken_definitions(one, loaders.get(one.name, []))
            for one in declared
        ]
    shared = [project_sensor(project, feeds, [of_feed["judge"] for of_feed in jobs.values()])] if len(feeds) > 1 else []
    return dg.Definitions.merge(
        dg.Definitions(assets=[*controls.values()], sensors=shared), late_row_definitions(project), *each
    )


def _keys(keys: dg.AssetKey | str | Iterable[KeyLike]) -> list[dg.AssetKey]:
    listed = [keys] if isinstance(keys, dg.AssetKey | str) else keys
    return [
        key if isinstance(key, dg.AssetKey) else dg.AssetKey(key.split("/") if isinstance(key, str) else key)
        for key in listed
    ]


def _feed_definitions(
    gated: GatedFeed, jobs: Mapping[str, dg.JobDefinition], upstream: list[dg.AssetKey]
) -> dg.Definitions:
    if gated.source in upstream:
        raise UsageError(
            f"upstream of `{gated.name}`: the gate itself defines the asset {gated.source.to_user_string()}, to show "
            "each partition's verdict. Give the asset that loads the table another key."
        )
    assets = gate_assets(gated, upstream)
    gate = dg.define_asset_job(
        f"{gated.name}_gate",
        description="Judge the batches of the chosen partitions, after loading those that fail, and publish.",
        selection=dg.AssetSelection.assets(assets),
        tags=gated.tags,
        executor_def=dg.in_process_executor,
    )
    return dg.Definitions(
        assets=[assets],
        jobs=[gate, *jobs.values()],
        sensors=[completions_sensor(gated, jobs["judge"]), models_sensor(gated)],
        schedules=schedules(gated, jobs),
    )
