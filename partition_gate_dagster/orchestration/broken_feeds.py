"""The definitions of a feed whose settings are wrong. They keep its assets in the graph and show them as failing."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import dagster as dg

from partition_gate_dagster.alerts import send_alerts
from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.orchestration.asset_specs import broken_node_spec, check_specs
from partition_gate_dagster.orchestration.event_log import EventLog
from partition_gate_dagster.orchestration.faults import reporting_faults
from partition_gate_dagster.orchestration.gated_feed import FeedAssets, GatedFeed
from partition_gate_dagster.orchestration.loaded_project import LoadedProject
from partition_gate_dagster.orchestration.summaries import record_not_judged
from partition_gate_dagster.project.feed import BrokenFeed
from partition_gate_dagster.project.project import choose_feed
from partition_gate_dagster.project.project_yaml import mapping
from partition_gate_dagster.project.settings import Settings, parse_settings

# Each tick parses the project again, to see whether the settings have been corrected.
_TICK_SECONDS = 60
_GATE_MODELS = ("partition_gate_census", "partition_gate_published")
_CORRECTED = "The feed's settings were wrong when this code location was loaded. Reload it."


@dataclass(frozen=True)
class BrokenAssets(FeedAssets):
    project: LoadedProject
    feed: BrokenFeed

    @property
    def name(self) -> str:
        return self.feed.name

    @property
    def landing_id(self) -> str:
        return self.feed.unique_id

    @cached_property
    def settings(self) -> Settings:
        """Only the settings that define the partitions, or their defaults if those are wrong too."""
        block = mapping(self.feed.meta, "partition_gate")
        with suppress(UsageError):
            return parse_settings({key: block[key] for key in block.keys() & {"calendar", "timezone"}}, "feed", "")
        return parse_settings({}, "feed", "")

    @cached_property
    def node_ids(self) -> list[str]:
        """The landing source, and those of the gate's models that the project has."""
        models = [
            node.unique_id
            for node in self.project.graph.nodes.values()
            if node.config.materialized in _GATE_MODELS and self.landing_id in node.depends_on.nodes
        ]
        return [self.landing_id, *models]

    @property
    def summarized(self) -> list[dg.AssetKey]:
        return [self.project.spec(unique_id).key for unique_id in self.node_ids if not unique_id.endswith("_census")]


def assets_of(project: LoadedProject, name: str) -> GatedFeed | BrokenAssets:
    feed = project.declared[choose_feed(name, project.declared)]
    return BrokenAssets(project, feed) if isinstance(feed, BrokenFeed) else GatedFeed(project, feed)


def broken_definitions(broken: BrokenAssets, upstream: Sequence[dg.AssetKey]) -> dg.Definitions:
    source, *models = (broken_node_spec(broken, unique_id) for unique_id in broken.node_ids)

    @dg.multi_asset(
        name=f"gate_{broken.safe_name}",
        description="Fails until the feed's settings are corrected and the code location is reloaded.",
        specs=[source.merge_attributes(deps=upstream), *models],
        check_specs=check_specs(broken),
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def gate() -> Iterator[None]:
        # With several outputs, Dagster accepts a return annotation only on a generator.
        yield from ()
        raise dg.Failure(broken.feed.error, allow_retries=False)

    @dg.sensor(
        name=f"{broken.safe_name}_completions",
        description="Reports the error in the feed's settings.",
        minimum_interval_seconds=_TICK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        raise dg.Failure(_report(context, broken))

    return dg.Definitions(assets=[gate], sensors=[sensor])


def _report(context: dg.SensorEvaluationContext, broken: BrokenAssets) -> str:
    try:
        with reporting_faults(context.instance, [broken], context.log.info):
            broken.project.open().feed(broken.name)
    except GateError as error:
        with suppress(GateError):
            send_alerts(broken.project.for_triggers, broken.name, context.log.info)
        return str(error)
    record_not_judged(EventLog(context.instance, broken), broken, _CORRECTED)
    return _CORRECTED
