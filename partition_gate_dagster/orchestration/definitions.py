"""Puts the definitions of a project's feeds together."""

from collections.abc import Iterable, Mapping, Sequence

import dagster as dg

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.orchestration import internals
from partition_gate_dagster.orchestration.asset_specs import node_spec
from partition_gate_dagster.orchestration.assets import gate_assets
from partition_gate_dagster.orchestration.gated_feed import GatedFeed
from partition_gate_dagster.orchestration.jobs import feed_jobs
from partition_gate_dagster.orchestration.late_rows import late_row_definitions
from partition_gate_dagster.orchestration.loaded_project import LoadedProject
from partition_gate_dagster.orchestration.models import models_sensor
from partition_gate_dagster.orchestration.triggers import completions_sensor, schedules

# An asset's key, or its name as Dagster's pages write it, such as `raw/orders`.
KeyLike = dg.AssetKey | str | Sequence[str]
Upstream = Mapping[str, dg.AssetKey | str | Iterable[KeyLike]]


def project_definitions(project: LoadedProject, upstream: Upstream | None = None) -> dg.Definitions:
    loaders = {project.feed(name).name: _keys(keys) for name, keys in (upstream or {}).items()}
    feeds = [GatedFeed(project, feed) for feed in project.feeds.values()]
    landings = {gated.feed.landing.unique_id for gated in feeds}
    # Control tables have no partitions: nothing would ever fill them. One that is a dbt model is the user's to define.
    controls = {
        node.unique_id: node_spec(gated, node)
        for gated in feeds
        for node in gated.feed.controls
        if not node.materialized and node.unique_id not in landings
    }
    with internals.preview_features():
        each = [_feed_definitions(gated, loaders.get(gated.name, [])) for gated in feeds]
    return dg.Definitions.merge(dg.Definitions(assets=[*controls.values()]), late_row_definitions(project), *each)


def _keys(keys: dg.AssetKey | str | Iterable[KeyLike]) -> list[dg.AssetKey]:
    listed = [keys] if isinstance(keys, dg.AssetKey | str) else keys
    return [
        key if isinstance(key, dg.AssetKey) else dg.AssetKey(key.split("/") if isinstance(key, str) else key)
        for key in listed
    ]


def _feed_definitions(gated: GatedFeed, upstream: list[dg.AssetKey]) -> dg.Definitions:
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
    jobs = feed_jobs(gated)
    return dg.Definitions(
        assets=[assets],
        jobs=[gate, *jobs.values()],
        sensors=[completions_sensor(gated, jobs["judge"]), models_sensor(gated)],
        schedules=schedules(gated, jobs),
    )
