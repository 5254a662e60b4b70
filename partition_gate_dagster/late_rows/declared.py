"""The comparisons that a project has already stated, in its `reconciles_with` tests."""

from typing import Any

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.late_rows.comparison import Comparison
from partition_gate_dagster.project.dbt import DbtGraph


def reconciliation_tests(graph: DbtGraph) -> list[Any]:
    """Return the tests that are on a model, the upstream models' first."""
    tests = [
        node
        for node in graph.nodes.values()
        if (metadata := getattr(node, "test_metadata", None))
        and (metadata.namespace, metadata.name) == ("partition_gate", "reconciles_with")
        and str(node.attached_node).startswith("model.")
    ]
    return sorted(tests, key=lambda test: (len(_ancestors(graph, test.attached_node)), test.unique_id))


def comparison_of(graph: DbtGraph, test: Any) -> Comparison:
    stated, model = test.test_metadata.kwargs, graph.nodes[test.attached_node]
    others = [graph.sources.get(node) or graph.nodes[node] for node in test.depends_on.nodes if node != model.unique_id]
    raw = others[0] if others else None
    loaded_at = stated.get("loaded_at") or getattr(raw, "loaded_at_field", None)
    if not loaded_at:
        raise UsageError(
            f"{test.original_file_path}: give the test on {model.name} a `loaded_at`, so it can be repaired."
        )
    tenant = _listed(stated.get("tenant"))
    return Comparison(
        raw=raw.relation_name if raw else stated["raw"],
        model=model.relation_name,
        key=_listed(stated["key"]) + tenant,
        event_time=stated["event_time"],
        loaded_at=loaded_at,
        model_key=_listed(stated.get("model_key") or stated["key"]) + (_listed(stated.get("model_tenant")) or tenant),
        where=stated.get("raw_where"),
        timezone=stated.get("timezone", "UTC"),
    )


def _listed(names: str | list[str] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names or ())


def _ancestors(graph: DbtGraph, unique_id: str) -> list[str]:
    found = [unique_id]
    for child in found:
        parents = graph.nodes[child].depends_on_nodes
        found += [parent for parent in parents if parent in graph.nodes and parent not in found]
    return found
