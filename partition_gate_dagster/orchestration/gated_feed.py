"""A feed together with the names that Dagster knows it by."""

from dataclasses import dataclass

import dagster as dg

from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project

# Each check, and the verdict that it shows.
CHECKS = {"manifest": "manifest", "freshness": "freshness", "coverage": "completeness", "rows": "rows"}

FEED_TAG = "partition_gate/feed"


@dataclass(frozen=True)
class GatedFeed:
    """`project` and `feed` are as the code location loaded them. A run parses the project anew."""

    project: Project
    feed: Feed
    partitions: dg.MultiPartitionsDefinition
    source: dg.AssetKey
    census: dg.AssetKey
    published: dg.AssetKey

    @property
    def name(self) -> str:
        return self.feed.name

    @property
    def tags(self) -> dict[str, str]:
        return {FEED_TAG: self.name}
