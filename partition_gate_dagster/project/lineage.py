"""Walks over dbt's parsed graph."""

from collections.abc import Callable, Iterable
from typing import Any

from partition_gate_dagster.project.dbt import DbtGraph


def ancestors(graph: DbtGraph, unique_id: str) -> set[str]:
    """Return the id, with those of all the nodes and sources that it is built from."""
    return _reached([unique_id], lambda found: _parents(graph.nodes.get(found)))


def descendants(graph: DbtGraph, unique_id: str) -> set[str]:
    """Return the id, with those of all the nodes that are built from it."""
    children: dict[str, list[str]] = {}
    for node in graph.nodes.values():
        for parent in _parents(node):
            children.setdefault(parent, []).append(node.unique_id)
    return _reached([unique_id], lambda found: children.get(found, ()))


def macros_called(graph: DbtGraph, node: Any) -> set[str]:
    """Return the ids of the macros that a node calls, however indirectly."""
    known = graph.macros
    called = _reached(node.depends_on.macros, lambda found: known[found].depends_on.macros if found in known else ())
    return {name for name in called if name in known}


def _parents(node: Any) -> Iterable[str]:
    return getattr(node.depends_on, "nodes", ()) if node else ()


def _reached(start: Iterable[str], following: Callable[[str], Iterable[str]]) -> set[str]:
    found = set(start)
    waiting = list(found)
    while waiting:
        new = set(following(waiting.pop())) - found
        found |= new
        waiting += new
    return found
