"""A manifest that is made from a roster, which the team edits and the producer does not."""

from typing import Any

from partition_gate_dagster.project.dbt import DbtGraph
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.lineage import macros_called

# It marks a seed or model that the gate keeps up to date for the control model that reads it.
_TAG = "partition_gate_roster"


def has_roster(graph: DbtGraph, feed: Feed) -> bool:
    """Say whether the manifest is a model that calls `roster_manifest`, directly or through another macro."""
    model = graph.nodes.get(feed.manifest.unique_id)
    return model is not None and "macro.partition_gate.roster_manifest" in macros_called(graph, model)


def roster_seeds(graph: DbtGraph, feed: Feed) -> list[Any]:
    """Return the seeds that a roster manifest reads, and the tagged ones that any control model reads."""
    listing = graph.nodes[feed.manifest.unique_id].depends_on.nodes if has_roster(graph, feed) else []
    return [node for node in _parents(graph, feed, "seed") if _TAG in node.tags or node.unique_id in listing]


def roster_models(graph: DbtGraph, feed: Feed) -> list[Any]:
    """Return the tagged models that a control model reads."""
    return [node for node in _parents(graph, feed, "model") if _TAG in node.tags and node.relation_name]


def models_reading(graph: DbtGraph, seed: Any) -> list[Any]:
    return [
        node
        for node in graph.nodes.values()
        if node.resource_type == "model" and seed.unique_id in node.depends_on.nodes
    ]


def _parents(graph: DbtGraph, feed: Feed, resource_type: str) -> list[Any]:
    models = [graph.nodes[node.unique_id] for node in feed.controls if node.unique_id.startswith("model.")]
    names = {name for model in models for name in model.depends_on.nodes if name.startswith(f"{resource_type}.")}
    return [graph.nodes[name] for name in sorted(names)]
