"""A feed together with the names that Dagster knows it by."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import dagster as dg

from partition_gate_dagster.orchestration.loaded_project import LoadedProject
from partition_gate_dagster.orchestration.partitions import first_day, partitions_def, window
from partition_gate_dagster.project.digests import digest
from partition_gate_dagster.project.feed import Feed

# Each check, and the verdict that it shows.
CHECKS = {"manifest": "manifest", "freshness": "freshness", "coverage": "completeness", "rows": "rows"}


@dataclass(frozen=True)
class GatedFeed:
    """`feed` is as the code location loaded it. A run parses the project anew."""

    project: LoadedProject
    feed: Feed

    @property
    def name(self) -> str:
        return self.feed.name

    @cached_property
    def source(self) -> dg.AssetKey:
        return self.project.spec(self.feed.landing.unique_id).key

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

    @cached_property
    def tenants_name(self) -> str:
        """The name of the dynamic partitions, which all of an instance's code locations share."""
        return self._dagster_meta("tenants_name", f"{self.name}_tenants")

    @property
    def prune_older_than(self) -> str:
        return self._dagster_meta("prune_older_than", "90d")

    @cached_property
    def partitions(self) -> dg.MultiPartitionsDefinition:
        return partitions_def(self.feed, self.tenants_name)

    @property
    def days_shown(self) -> tuple[date, date]:
        """The first day is the definitions', which moves only when they are loaded again."""
        return first_day(self.partitions), window(self.feed)[1]

    @cached_property
    def scope(self) -> str:
        """Tells the feed from one of the same name in another code location."""
        return digest([self.published.path, self.feed.published.relation])

    @property
    def tags(self) -> dict[str, str]:
        """The tags of every run of the feed's jobs."""
        return {"partition_gate/feed": self.name, "partition_gate/scope": self.scope}

    def _dagster_meta(self, name: str, default: str) -> str:
        source = self.project.manifest["sources"][self.feed.landing.unique_id]
        meta = {**source["meta"], **(source["config"].get("meta") or {})}
        return str(meta.get("dagster", {}).get(name, default))
