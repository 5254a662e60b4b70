"""Every use of Dagster's private or preview API. Each has a test that breaks when Dagster changes it.

It calls only storage methods that the Dagster+ client has too, and runs no SQL on Dagster's tables.
"""

import logging
import time
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import files, version
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import AssetCheckEvaluationTargetMaterializationData
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.events import AssetMaterializationPlannedData, AssetObservationData, StepMaterializationData
from dagster.components.utils.translation import TranslationFn, TranslationFnResolver
from dagster_dbt import DagsterDbtTranslator, DbtCliResource, DbtProject, DbtProjectComponent
from packaging.version import Version

Event = dg.AssetMaterialization | dg.AssetObservation | dg.AssetCheckEvaluation
Target = AssetCheckEvaluationTargetMaterializationData
# The attribute `translation` of a defs.yaml, as DbtProjectComponent reads it.
Translation = Annotated[TranslationFn[Mapping[str, Any]] | None, TranslationFnResolver(lambda node: {"node": node})]

JUDGED_AT = "judged_at"

_EVENTS_A_CALL = 1000
_LONGEST_STEP_KEY = 300


class _InstalledDbt(DbtCliResource):
    """dagster-dbt would run `dbt --version` before each command, which takes seconds and asks a registry for news."""

    @property
    def _cli_version(self) -> Version:
        return Version(version("dbt-core"))


def dbt_resource(**arguments: Any) -> DbtCliResource:
    """Return a DbtCliResource for the dbt-core that the gate itself runs, whose `dbt` need not be on the path."""
    executable = next(file for file in files("dbt-core") or () if file.name == "dbt").locate()
    return _InstalledDbt(dbt_executable=str(executable), **arguments)


@contextmanager
def preview_features() -> Iterator[None]:
    """Partitioned asset checks are a preview, and would warn of it at every load."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dg.PreviewWarning)
        yield


def component_translator(project: DbtProject, translation: Translation) -> DagsterDbtTranslator:
    return DbtProjectComponent(project=project, translation=translation).translator


def beside_defs_file(context: dg.ResolutionContext, path: str) -> Path:
    """Resolve a path from the folder of the defs.yaml that gives it."""
    return context.resolve_source_relative_path(path)


def selected_keys(repository: dg.RepositoryDefinition, selection: dg.AssetSelection) -> Collection[dg.AssetKey]:
    return selection.resolve(repository.asset_graph)


def pool_connections(instance: dg.DagsterInstance) -> None:
    """Keep one connection to the event log open. dagster-postgres otherwise opens one for every event."""
    instance.event_log_storage.optimize_for_webserver(statement_timeout=0, pool_recycle=3600, max_overflow=10)


def log_event(context: dg.OpExecutionContext, event: Event) -> None:
    """Do what `context.log_event` does, for a check's result too. A callback cannot yield one."""
    if isinstance(event, dg.AssetCheckEvaluation):
        context._events.append(dg.DagsterEvent.asset_check_evaluation(context.get_step_execution_context(), event))
    else:
        context.log_event(event)


def logged_events(context: dg.OpExecutionContext) -> Iterator[dg.DagsterEvent]:
    """Return the logged events for the step to yield. Dagster leaves them out of the result of a step that fails."""
    return context.consume_events()


def store_events(instance: dg.DagsterInstance, run: dg.DagsterRun, events: Sequence[Event]) -> None:
    """Write events straight to a run's log, in batches where Dagster's storage takes them.

    A check's result is dated when it was judged, however much later it is written.
    """
    for (kind, _), group in groupby(events, lambda event: (type(event), event.asset_key)):
        entries = [_entry(_as_dagster_event(event, run.job_name), run.run_id, judged_at(event)) for event in group]
        if kind is dg.AssetCheckEvaluation:
            for entry in entries:
                instance.event_log_storage.store_event(entry)
        else:
            for start in range(0, len(entries), _EVENTS_A_CALL):
                instance.event_log_storage.store_event_batch(entries[start : start + _EVENTS_A_CALL])


def plan(instance: dg.DagsterInstance, run: dg.DagsterRun, asset: dg.AssetKey, keys: Collection[str]) -> None:
    """Make a run the last to have planned these keys."""
    for key in sorted(keys):
        event = dg.DagsterEvent(
            dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED.value,
            run.job_name,
            event_specific_data=AssetMaterializationPlannedData(asset, partition=key, partitions_subset=None),
        )
        instance.event_log_storage.store_event(_entry(event, run.run_id))


def ever_planned(instance: dg.DagsterInstance, asset: dg.AssetKey, keys: set[str]) -> set[str]:
    planned = dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED
    return set(instance.get_latest_storage_id_by_partition(asset, planned, keys)) if keys else set()


def latest_materialization_ids(
    instance: dg.DagsterInstance, asset: dg.AssetKey, keys: set[str] | None = None
) -> Mapping[str, int]:
    return instance.get_latest_storage_id_by_partition(asset, dg.DagsterEventType.ASSET_MATERIALIZATION, keys)


def latest_materializations(
    instance: dg.DagsterInstance, asset: dg.AssetKey, keys: set[str]
) -> dict[str, dg.EventLogRecord]:
    ids, records = list(latest_materialization_ids(instance, asset, keys).values()) if keys else [], {}
    for start in range(0, len(ids), _EVENTS_A_CALL):
        wanted = dg.AssetRecordsFilter(asset, storage_ids=ids[start : start + _EVENTS_A_CALL])
        for record in instance.fetch_materializations(wanted, limit=_EVENTS_A_CALL).records:
            records[str(record.partition_key)] = record
    return records


def target_of(record: dg.EventLogRecord | None) -> Target | None:
    """A check's result shows blank unless it points at the newest materialization of what it checked."""
    return Target(storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp) if record else None


class LastCheck(NamedTuple):
    """A check's last execution, whatever its partition. The Overview and the check's pane show only this one."""

    # None if a run has planned the check and given no result.
    result: dg.AssetCheckEvaluation | None
    partition: str | None
    timestamp: float


def last_checks(instance: dg.DagsterInstance, checks: Sequence[dg.AssetCheckKey]) -> dict[dg.AssetCheckKey, LastCheck]:
    records = instance.event_log_storage.get_latest_asset_check_execution_by_key(checks)
    return {
        key: LastCheck(None if one.status.value == "PLANNED" else one.evaluation, one.partition, one.create_timestamp)
        for key, one in records.items()
    }


class SensorState(NamedTuple):
    is_running: bool
    # When it last began a tick, or was turned on.
    active_at: float


def sensor_states(context: dg.SensorEvaluationContext | dg.OpExecutionContext) -> dict[str, SensorState]:
    """Return the sensors of the context's code location, by name. There are none outside a deployment."""
    if isinstance(context, dg.SensorEvaluationContext):
        location = context.code_location_origin
    else:
        origin = context.run.remote_job_origin
        location = origin.repository_origin.code_location_origin if origin else None
    if location is None:
        return {}
    states = {}
    for state in context.instance.all_instigator_state(instigator_type=InstigatorType.SENSOR):
        if state.origin.repository_origin.code_location_origin.location_name == location.location_name:
            data = state.instigator_data
            times = [getattr(data, name, None) for name in ("last_tick_start_timestamp", "last_sensor_start_timestamp")]
            states[state.instigator_name] = SensorState(state.is_running, max(filter(None, times), default=0))
    return states


class OptionalSensor(dg.SensorDefinition):
    """A sensor that is stopped and has no target unless `is_needed()`, which is asked once all definitions exist."""

    def __init__(self, is_needed: Callable[[], bool], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._is_needed, self._arguments = is_needed, arguments

    @property
    def default_status(self) -> dg.DefaultSensorStatus:
        return dg.DefaultSensorStatus.RUNNING if self._is_needed() else dg.DefaultSensorStatus.STOPPED

    @property
    def asset_selection(self) -> dg.AssetSelection | None:
        return super().asset_selection if self._is_needed() else None

    def with_attributes(self, *, jobs: object = None, metadata: Any = None) -> "OptionalSensor":
        return OptionalSensor(self._is_needed, **{**self._arguments, "metadata": metadata or self.metadata})


def judged_at(event: Event) -> float | None:
    """Return the time of the judgement that a check's result reports."""
    value = event.metadata.get(JUDGED_AT) if isinstance(event, dg.AssetCheckEvaluation) else None
    return value.value if isinstance(value, dg.TimestampMetadataValue) else None


def last_planned_id(instance: dg.DagsterInstance, asset: dg.AssetKey) -> int | None:
    planned = instance.get_latest_planned_materialization_info(asset)
    return planned.storage_id if planned else None


def forget_cached_colours(instance: dg.DagsterInstance, assets: Collection[dg.AssetKey]) -> None:
    """Dagster's cache otherwise forgets a partition's failure only for a newer materialization."""
    instance.wipe_asset_cached_status(list(assets))


def finished_run(
    instance: dg.DagsterInstance, name: str, message: str, tags: Mapping[str, str], *, failed: bool = False
) -> dg.DagsterRun:
    """Record a run that has started and ended, for events to belong to."""
    job = dg.GraphDefinition(name=name, description=message, node_defs=[]).to_job()
    status = dg.DagsterRunStatus.FAILURE if failed else dg.DagsterRunStatus.SUCCESS
    run = instance.create_run_for_job(job, status=status, tags={**tags, "dagster/max_retries": "0"})
    ending = dg.DagsterEventType.RUN_FAILURE if failed else dg.DagsterEventType.RUN_SUCCESS
    for kind in (dg.DagsterEventType.RUN_START, ending):
        instance.report_dagster_event(dg.DagsterEvent(kind.value, name, message=message), run.run_id, logging.INFO)
    return run


def count_runs(instance: dg.DagsterInstance, runs: dg.RunsFilter) -> int:
    return instance.get_runs_count(runs)


def fail_run(instance: dg.DagsterInstance, run: dg.DagsterRun, message: str) -> None:
    instance.report_run_failed(run, message)


def _as_dagster_event(event: Event, job_name: str) -> dg.DagsterEvent:
    kinds = dg.DagsterEventType
    if isinstance(event, dg.AssetMaterialization):
        return dg.DagsterEvent(
            kinds.ASSET_MATERIALIZATION.value, job_name, event_specific_data=StepMaterializationData(event)
        )
    if isinstance(event, dg.AssetObservation):
        # A partition's list of events shows only each event's step key until it is opened, so the reason goes there.
        # A run's log splits a step key at each full stop.
        headline = (event.description or "").replace(". ", " | ").rstrip(".")[:_LONGEST_STEP_KEY]
        return dg.DagsterEvent(
            kinds.ASSET_OBSERVATION.value,
            job_name,
            event_specific_data=AssetObservationData(event),
            step_key=headline or None,
            message=f"{event.partition or ''} {headline}".strip(),
        )
    return dg.DagsterEvent(
        kinds.ASSET_CHECK_EVALUATION.value, job_name, event_specific_data=event, message=event.description
    )


def _entry(event: dg.DagsterEvent, run_id: str, timestamp: float | None = None) -> dg.EventLogEntry:
    return dg.EventLogEntry(  # type: ignore[no-untyped-call]
        error_info=None,
        level=logging.DEBUG,
        user_message="",
        run_id=run_id,
        timestamp=timestamp or time.time(),
        step_key=event.step_key,
        job_name=event.job_name,
        dagster_event=event,
    )
