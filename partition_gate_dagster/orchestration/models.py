"""A user's dbt models on a feed's partitions, and the sensor that rebuilds them after a publication.

An automation condition would start one run for each contiguous range of keys, which is hundreds for scattered
tenants. The sensor starts one run instead. It is launched for one of the keys, and materializes them all.
"""

import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import dagster as dg
from dagster_dbt import dbt_assets
from pydantic import Field

from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.ledger.partition_status import cells_on
from partition_gate_dagster.orchestration import events, internals
from partition_gate_dagster.orchestration.asset_specs import description_of
from partition_gate_dagster.orchestration.event_log import EventLog
from partition_gate_dagster.orchestration.feed_watch import TICK_SECONDS, seconds_until_retry
from partition_gate_dagster.orchestration.gated_feed import FeedAssets, GatedFeed
from partition_gate_dagster.orchestration.liveness import alive, run_in_flight
from partition_gate_dagster.orchestration.partitions import partition_key, partition_of
from partition_gate_dagster.project.digests import digest
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.reporting.take_backs import erasures
from partition_gate_dagster.text import counted, printable

_FOLLOWS_TAG = "partition_gate/follows"
# A run's tags say which models it builds, and that it covers the published table's events with ids in (after, through].
_MODELS_TAG, _AFTER_TAG, _THROUGH_TAG = "partition_gate/models", "partition_gate/after", "partition_gate/through"
# The ledger's last publication that had changed rows when the run was requested.
_PUBLICATION_TAG = "partition_gate/publication"
_MOST_TRIES = 3
_MOST_NAMED = 25
# The feeds for which this process has defined models. `build_definitions` is a separate call and cannot see them.
_feeds_with_models: set[str] = set()


class Build(dg.Config):
    full_refresh: bool = Field(default=False, description="Rebuild all of each model, as after a change to its SQL.")


class _Keys(NamedTuple):
    """A run's keys, by what the published table holds for them."""

    # The metadata of each key that the run can materialize.
    ready: dict[str, events.Metadata]
    # Why the gate has not published each of the others.
    held: dict[str, str]
    # The keys of `ready` that the gate has never published or held.
    undeclared: set[str]


def model_assets(feed: FeedAssets, select: str, exclude: str | None, name: str | None) -> dg.AssetsDefinition:
    project = feed.project
    _feeds_with_models.add(feed.name)

    @dbt_assets(
        manifest=project.manifest,
        select=select,
        exclude=f"tag:partition_gate {exclude or ''}".strip(),
        name=name or f"build_{feed.safe_name}_models",
        partitions_def=feed.partitions,
        backfill_policy=dg.BackfillPolicy.single_run(),
        dagster_dbt_translator=project.translator,
        project=project.dbt_project,
    )
    def models(context: dg.AssetExecutionContext, config: Build) -> Iterator[Any]:
        try:
            gated = GatedFeed(project, project.feed(feed.name))
            opened, step = project.open(), context.op_execution_context
            # Two builds of one incremental model would each insert the same partitions.
            with connect(opened) as db, alive(step, db, _work(gated)), advisory_lock(db, _work(gated)):
                yield from _build(context, gated, opened, db, config)
        except GateError as error:
            raise dg.Failure(printable(error)) from None

    if not models.keys:
        raise UsageError(f"partitioned_dbt_assets: `{select}` selects no model of {project.dbt_project.project_dir}.")
    return models.map_asset_specs(
        lambda spec: spec.replace_attributes(
            automation_condition=None,
            description=description_of(spec, spec.key.path[-1], f"A dbt model on the partitions of `{feed.name}`."),
        ).merge_attributes(tags={_FOLLOWS_TAG: feed.name})
    )


def _build(
    context: dg.AssetExecutionContext, gated: GatedFeed, project: Project, db: Database, config: Build
) -> Iterator[Any]:
    log, own = EventLog(context.instance, gated, context.op_execution_context), set(context.partition_keys)
    others = _published_keys(context.instance, gated, context.run.tags) - own
    keys = _sort_keys(context.instance, gated, db, own | others)
    # An output would turn all the run's keys green, so a run with held keys materializes the others one by one.
    # In an ungated target the published model is a plain view, and the ledger knows nothing of its rows.
    is_gated = not gated.feed.is_ungated_in(project.profile.target)
    refused = is_gated and (bool(keys.held) or keys.undeclared == own)
    one_by_one = keys.ready.keys() - keys.undeclared if refused else others
    unbuilt = set(context.selected_asset_keys)
    if refused:
        log.clear_red(dict.fromkeys(unbuilt, keys.undeclared))
    try:
        for event in _dbt_build(context, project, config) if one_by_one or not refused else ():
            if not isinstance(event, dg.Output):
                yield event
                continue
            model = context.asset_key_for_output(event.output_name)
            unbuilt.discard(model)
            log.take_over(model, others)
            log.write(
                [
                    dg.AssetMaterialization(model, partition=partition_key(partition_of(key)), metadata=keys.ready[key])
                    for key in sorted(one_by_one)
                ]
            )
            if not refused:
                for key in own if is_gated else ():
                    context.add_asset_metadata(keys.ready[key], model, key)
                yield event
    except Exception:
        # Keys that a failed run has planned turn red.
        for model in unbuilt:
            log.plan(model, others)
        raise
    if refused:
        reasons = [*keys.held.values()][:_MOST_NAMED] or ["No manifest declares them, or the gate has yet to run."]
        message = f"{gated.feed.published.name} has not published {counted(len(keys.held or own), 'chosen partition')}."
        raise dg.Failure("\n".join([message, *reasons]), allow_retries=False)


def _sort_keys(instance: dg.DagsterInstance, gated: GatedFeed, db: Database, keys: Collection[str]) -> _Keys:
    partitions = {key: partition_of(key) for key in sorted(keys)}
    cells = cells_on(db, gated.name, {partition.business_date for partition in partitions.values()})
    erased, found = erasures(db, gated.name), _Keys({}, {}, set())
    # A model must be rebuilt for rows that have left the published table, whatever has become of their partition.
    once_published = internals.latest_materialization_ids(instance, gated.published, set(keys))
    for key, partition in partitions.items():
        cell = cells.get(partition)
        if cell and not (cell.published or cell.is_withdrawn or key in once_published):
            why = events.why_grey(cell) or events.why_red(cell, gated.settings.owners)
            found.held[key] = printable(f"{events.partition_name(*partition)}: {why}")
            continue
        found.ready[key] = events.about(partition, events.model_metadata(cell, erased.get(partition.tenant_id)))
        if not cell and key not in once_published:
            found.undeclared.add(key)
    return found


def _dbt_build(context: dg.AssetExecutionContext, project: Project, config: Build) -> Iterator[Any]:
    dbt = internals.dbt_resource(
        project_dir=project.directory,
        profiles_dir=project.profile.directory,
        profile=project.profile.name,
        target=project.profile.target,
    )
    # The project's own folder may be read-only.
    with tempfile.TemporaryDirectory(prefix="partition-gate-") as target:
        # dbt then parses only what has changed since the gate's last run.
        with suppress(FileNotFoundError):
            shutil.copy(project.dbt.cache_dir / "partial_parse.msgpack", target)
        arguments = ["build", "--full-refresh"] if config.full_refresh else ["build"]
        yield from dbt.cli(arguments, context=context, target_path=Path(target)).stream()


def models_sensor(gated: GatedFeed) -> dg.SensorDefinition:
    selection = dg.AssetSelection.tag(_FOLLOWS_TAG, gated.name)

    def evaluate(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        assert context.repository_def is not None
        models = internals.selected_keys(context.repository_def, selection)
        if not models:
            return dg.SkipReason("No `partitioned_dbt_assets` of this code location follow the feed.")
        return _request(context.instance, gated, {_MODELS_TAG: digest([gated.scope, sorted(map(str, models))])})

    return internals.OptionalSensor(
        lambda: gated.name in _feeds_with_models,
        name=f"{gated.name}_models",
        description="Rebuilds the feed's `partitioned_dbt_assets` after a publication. It is off if there are none.",
        evaluation_fn=evaluate,
        asset_selection=selection,
        minimum_interval_seconds=TICK_SECONDS,
    )


def _request(instance: dg.DagsterInstance, gated: GatedFeed, ours: dict[str, str]) -> dg.RunRequest | dg.SkipReason:
    """Request everything published since the last successful run, so that a failed run's keys are built next time."""
    built = instance.get_run_records(dg.RunsFilter(tags=ours, statuses=[dg.DagsterRunStatus.SUCCESS]), limit=1)
    covered = built[0].dagster_run.tags if built else {}
    after, publication_id = covered.get(_THROUGH_TAG, "0"), int(covered.get(_PUBLICATION_TAG, 0))
    newest = instance.fetch_materializations(gated.published, limit=1).records
    if not newest:
        return dg.SkipReason("Nothing is published within the calendar.")
    first, last = gated.days_shown
    with connect(gated.project.for_triggers) as db:
        [changed] = db.rows(
            "orchestration/changes_since.sql", feed=gated.name, after=publication_id, first=first, last=last
        )
        if newest[0].storage_id <= int(after) and not changed["outside_calendar"]:
            return dg.SkipReason("Nothing new is published.")
        # Wait for the gate's own run to end, so that one build covers all that it publishes.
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
    """Return the keys that a sensor's run covers. There are none for a run that a person launched."""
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
