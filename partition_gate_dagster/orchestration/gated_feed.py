"""A feed together with the names that Dagster knows it by."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import dagster as dg

from partition_gate_dagster.orchestration.loaded_project import LoadedProject
from partition_gate_dagster.orchestration.partitions import first_day, partitions_def, window
from partition_gate_dagster.project.digests import digest
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.settings import Settings

# Each check, and the verdict that it shows.
CHECKS = {"manifest": "manifest", "freshness": "freshness", "coverage": "completeness", "rows": "rows"}


class FeedAssets(ABC):
    """What Dagster needs of any feed, even of one whose settings are wrong."""

    project: LoadedProject

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def landing_id(self) -> str:
        """dbt's unique id of the source table."""

    @property
    @abstractmethod
    def settings(self) -> Settings: ...

    @property
    @abstractmethod
    def summarized(self) -> list[dg.AssetKey]:
        """The assets whose last observation says how the whole feed stands."""

    @property
    def safe_name(self) -> str:
        """The name, in the characters that Dagster allows. A feed with valid settings has no others."""
        return re.sub(r"\W", "_", self.name, flags=re.ASCII)

    @cached_property
    def source(self) -> dg.AssetKey:
        return self.project.spec(self.landing_id).key

    @property
    def check_keys(self) -> list[dg.AssetCheckKey]:
        return [dg.AssetCheckKey(self.source, check) for check in CHECKS]

    @cached_property
    def tenants_name(self) -> str:
        """The name of the dynamic partitions, which all of an instance's code locations share."""
        return self._dagster_meta("tenants_name", f"{self.name}_tenants")

    @cached_property
    def partitions(self) -> dg.MultiPartitionsDefinition:
        return partitions_def(self.settings, self.tenants_name)

    @property
    def tags(self) -> dict[str, str]:
        """The tags of every run of the feed's jobs."""
        return {"partition_gate/feed": self.name}

    def _dagster_meta(self, name: str, default: str) -> str:
        source = self.project.manifest["sources"][self.landing_id]
        meta = {**source["meta"], **(source["config"].get("meta") or {})}
        return str(meta.get("dagster", {}).get(name, default))


@dataclass(frozen=True)
class GatedFeed(FeedAssets):
    """`feed` is as the code location loaded it. A run parses the project again."""

    project: LoadedProject
    feed: Feed

    @property
    def name(self) -> str:
        return self.feed.name

    @property
    def landing_id(self) -> str:
        return self.feed.landing.unique_id

    @property
    def settings(self) -> Settings:
        return self.feed.settings

    @property
    def summarized(self) -> list[dg.AssetKey]:
        return [self.source, self.published]

    @cached_property
    def census(self) -> dg.AssetKey:
        return self.project.spec(self.feed.census.unique_id).key

    @cached_property
    def published(self) -> dg.AssetKey:
        return self.project.spec(self.feed.published.unique_id).key

    @cached_property
    def others_of_delivery(self) -> list["GatedFeed"]:
        """The feeds that are judged and published whenever this one is."""
        delivery = self.feed.settings.delivery
        feeds = [feed for feed in self.project.feeds.values() if delivery and feed.settings.delivery == delivery]
        return [GatedFeed(self.project, feed) for feed in feeds if feed.name != self.name]

    @property
    def delivery(self) -> list["GatedFeed"]:
        return [self, *self.others_of_delivery]

    @cached_property
    def control_models(self) -> list[dg.AssetKey]:
        """The manifest and completions that are dbt models, and their rosters. The gate builds these itself."""
        nodes = self.project.graph.nodes
        models = [node.unique_id for node in self.feed.controls if node.unique_id.startswith("model.")]
        parents = [nodes[parent] for model in models for parent in nodes[model].depends_on.nodes if parent in nodes]
        rosters = [n.unique_id for n in parents if n.resource_type == "seed" and "partition_gate_roster" in n.tags]
        return [self.project.spec(unique_id).key for unique_id in dict.fromkeys([*rosters, *models])]

    @property
    def prune_older_than(self) -> str:
        return self._dagster_meta("prune_older_than", "90d")

    @property
    def days_shown(self) -> tuple[date, date]:
        """The first day comes from the definitions, so it moves only when they are loaded again."""
        return first_day(self.partitions), window(self.settings)[1]

    @cached_property
    def scope(self) -> str:
        """Distinguishes the feed from one of the same name in another code location."""
        return digest([self.published.path, self.feed.published.relation])

    @property
    def tags(self) -> dict[str, str]:
        return {**super().tags, "partition_gate/scope": self.scope}
