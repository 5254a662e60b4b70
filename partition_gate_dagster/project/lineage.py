"""Walks over dbt's parsed graph."""

from collections.abc import Iterable, Mapping
from typing import Any

from partition_gate_dagster.project.dbt import DbtGraph


def ancestors(graph: DbtGraph, unique_id: str) -> set[str]:
    """Return the id, with those of all the nodes and sources that it is built from."""
    return _reached(unique_id, _parents(graph))


def descendants(graph: DbtGraph, unique_id: str) -> set[str]:
    """Return the id, with those of all the nodes that are built from it."""
    return _reached(unique_id, _parents(graph), backwards=True)


def macros_called(graph: DbtGraph, node: Any) -> set[str]:
    """Return the ids of the macros that a node calls, however indirectly."""
    calls = {caller.unique_id: caller.depends_on.macros for caller in (node, *graph.macros.values())}
    return _reached(node.unique_id, calls) & set(graph.macros)


def _parents(graph: DbtGraph) -> dict[str, list[str]]:
    return {name: getattr(node.depends_on, "nodes", []) for name, node in graph.nodes.items()}


def _reached(start: str, edges: Mapping[str, Iterable[str]], *, backwards: bool = False) -> set[str]:
    # Imported here, where dbt has already imported it, so that other commands start without it.
    import networkx

    graph = networkx.DiGraph({start: (), **edges})
    return {start, *(networkx.ancestors if backwards else networkx.descendants)(graph, start)}
