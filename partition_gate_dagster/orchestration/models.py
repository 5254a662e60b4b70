"""A user's dbt models on a feed's partitions, and the sensor that rebuilds them after a publication.

An automation condition would start one run for each contiguous range of keys, which is hundreds for scattered
tenants. The sensor starts one run instead. It is launched for one of the keys, and reports on them all.
"""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import dagster as dg
from dagster_dbt import dbt_assets
from pydantic import Field

from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.orchestration import internals
from partition_gate_dagster.orchestration.asset_specs import description_of
from partition_gate_dagster.orchestration.event_log import EventLog
from partition_gate_dagster.orchestration.gated_feed import GatedFeed
from partition_gate_dagster.orchestration.liveness import alive, run_in_flight
from partition_gate_dagster.orchestration.partitions import partition_key, partition_of
from partition_gate_dagster.orchestration.triggers import TICK_SECONDS, seconds_until_retry
from partition_gate_dagster.project.digests import digest
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.text import counted, printable

_FOLLOWS_TAG = "partition_gate/follows"
# A run's tags: which models it builds, and for the published table's events with ids in (after, through].
_MODELS_TAG, _AFTER_TAG, _THROUGH_TAG = "partition_gate/models", "partition_gate/after", "partition_gate/through"
# And the ledger's last publication that had changed rows by then.
_PUBLICATION_TAG = "partition_gate/publication"
_MOST_TRIES = 3


class Build(dg.Config):
    full_refresh: bool = Field(default=False, description="Rebuild all of each model, as after a change to its SQL.")


def model_assets(gated: GatedFeed, select: str, exclude: str | None, name: str | None) -> dg.AssetsDefinition:
    project = gated.project

    @dbt_assets(
        manifest=project.manifest,
        select=select,
        exclude=f"tag:partition_gate {exclude or ''}".strip(),
        name=name or f"build_{gated.name}_models",
        partitions_def=gated.partitions,
        backfill_policy=dg.BackfillPolicy.single_run(),
        dagster_dbt_translator=project.translator,
        project=project.dbt_project,
    )
    def models(context: dg.AssetExecutionContext, config: Build) -> Iterator[Any]:
        try:
            opened, step = project.open(), context.op_execution_context
            # Two builds of one incremental model would each insert the same partitions.
            with connect(opened) as db, alive(step, db, _work(gated)), advisory_lock(db, _work(gated)):
                yield from _build(context, gated, opened, config)
        except GateError as error:
            raise dg.Failure(printable(error)) from None

    if not models.keys:
        raise UsageError(f"partitioned_dbt_assets: `{select}` selects no model of {project.dbt_project.project_dir}.")
    return models.map_asset_specs(
        lambda spec: spec.replace_attributes(
            automation_condition=None,
            description=description_of(spec, spec.key.path[-1], f"A dbt model on the partitions of `{gated.name}`."),
        ).merge_attributes(tags={_FOLLOWS_TAG: gated.name})
    )


def _build(context: dg.AssetExecutionContext, gated: GatedFeed, project: Project, config: Build) -> Iterator[Any]:
    dbt = internals.dbt_resource(
        project_dir=project.directory,
        profiles_dir=project.profile.directory,
        profile=project.profile.name,
        target=project.profile.target,
    )
    log = EventLog(context.instance, gated, context.op_execution_context)
    others = _published_keys(context.instance, gated, context.run.tags) - set(context.partition_keys)
    unbuilt = set(context.selected_asset_keys)
    try:
        # The project's own folder may be read-only.
        with tempfile.TemporaryDirectory(prefix="partition-gate-") as target:
            # dbt then parses only what has changed since the gate's last run.
            with suppress(FileNotFoundError):
                shutil.copy(project.dbt.cache_dir / "partial_parse.msgpack", target)
            arguments = ["build", "--full-refresh"] if config.full_refresh else ["build"]
            for event in dbt.cli(arguments, context=context, target_path=Path(target)).stream():
                if isinstance(event, dg.Output):
                    model = context.asset_key_for_output(event.output_name)
                    unbuilt.discard(model)
                    log.take_over(model, others)
                    keys = [partition_key(partition_of(key)) for key in sorted(others)]
                    log.write([dg.AssetMaterialization(model, partition=key) for key in keys])
                yield event
    except Exception:
        # Planned by a run that fails, they turn red.
        for model in unbuilt:
            log.plan(model, others)
        raise


def models_sensor(gated: GatedFeed) -> dg.SensorDefinition:
    selection = dg.AssetSelection.tag(_FOLLOWS_TAG, gated.name)

    @dg.sensor(
        name=f"{gated.name}_models",
        description="Rebuilds the feed's partitioned dbt models for what was published, corrected or removed.",
        asset_selection=selection,
        minimum_interval_seconds=TICK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        assert context.repository_def is not None
        models = internals.selected_keys(context.repository_def, selection)
        if not models:
            return dg.SkipReason("No `partitioned_dbt_assets` of this code location follow the feed.")
        return _request(context.instance, gated, {_MODELS_TAG: digest([gated.scope, sorted(map(str, models))])})

    return sensor


def _request(instance: dg.DagsterInstance, gated: GatedFeed, ours: dict[str, str]) -> dg.RunRequest | dg.SkipReason:
    """Ask for all that was published since the last run that succeeded, so a failed run loses nothing."""
    built = instance.get_run_records(dg.RunsFilter(tags=ours, statuses=[dg.DagsterRunStatus.SUCCESS]), limit=1)
    covered = built[0].dagster_run.tags if built else {}
    after, publication_id = covered.get(_THROUGH_TAG, "0"), int(covered.get(_PUBLICATION_TAG, 0))
    newest = instance.fetch_materializations(gated.published, limit=1).records
    if not newest:
        return dg.SkipReason("Nothing is published within the calendar.")
    first, last = gated.days_shown
    with connect(gated.project.for_triggers) as db:
        [changed] = db.rows(
            "orchestration/changes_since", feed=gated.name, after=publication_id, first=first, last=last
        )
        if newest[0].storage_id <= int(after) and not changed["outside_calendar"]:
            return dg.SkipReason("Nothing new is published.")
        # Waiting for the gate's own run makes one build of all that it publishes.
        for work, tags in ((_work(gated), ours), (gated.name, gated.tags)):
            if run_id := run_in_flight(instance, db, work, tags):
                return dg.SkipReason(f"Run {run_id} is at work.")
    tags = {**ours, _AFTER_TAG: after, _THROUGH_TAG: str(newest[0].storage_id)}
    tags[_PUBLICATION_TAG] = str(changed["publication_id"])
    tried = instance.get_run_records(dg.RunsFilter(tags=tags), limit=_MOST_TRIES)
    if len(tried) == _MOST_TRIES:
        return dg.SkipReason(f"{_MOST_TRIES} runs failed. Re-execute the last, or wait for the next publication.")
    if left := seconds_until_retry(tried):
        return dg.SkipReason(f"{counted(len(tried), 'run')} failed. The next is in {left:.0f} s.")
    keys = _published_keys(instance, gated, tags)
    # Rows that left a date outside the calendar must leave the models too, and a run needs some key.
    if not (launchable := keys or _published_keys(instance, gated, {**tags, _AFTER_TAG: "0"})):
        return dg.SkipReason("Nothing is published within the calendar.")
    return dg.RunRequest(tags={**tags, "dagster/partition": max(launchable), "partitions": str(len(keys))})


def _published_keys(instance: dg.DagsterInstance, gated: GatedFeed, tags: Mapping[str, str]) -> set[str]:
    """Return the keys that a run of the sensor is for. A run that a person launches is for its own keys alone."""
    if _THROUGH_TAG not in tags:
        return set()
    ids = range(int(tags[_AFTER_TAG]) + 1, int(tags[_THROUGH_TAG]) + 1)
    first, last = gated.days_shown
    tenants = set(instance.get_dynamic_partitions(gated.tenants_name))
    return {
        key
        for key, event_id in internals.latest_materialization_ids(instance, gated.published).items()
        if event_id in ids and key.partition("|")[2] in tenants and first <= partition_of(key).business_date <= last
    }


def _work(gated: GatedFeed) -> str:
    return f"models of {gated.name}"
