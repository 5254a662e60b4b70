"""Whether a feed's manifest is made from a roster, which the team edits and the producer does not."""

from partition_gate_dagster.project.dbt import DbtGraph
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.lineage import macros_called


def has_roster(graph: DbtGraph, feed: Feed) -> bool:
    """Say whether the manifest is a model that calls `roster_manifest`, directly or through another macro."""
    model = graph.nodes.get(feed.manifest.unique_id)
    return model is not None and "macro.partition_gate.roster_manifest" in macros_called(graph, model)
