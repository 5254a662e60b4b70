"""Which of the user's own dbt tests are the gate's to run, and what they read."""

import re
from collections.abc import Iterable
from typing import Any

from partition_gate_dagster.project.dbt import DbtGraph
from partition_gate_dagster.project.feed import Feed, declared_feeds
from partition_gate_dagster.project.lineage import descendants
from partition_gate_dagster.templates import Sql


def enabled_tests(graph: DbtGraph) -> list[Any]:
    return [node for node in graph.nodes.values() if node.resource_type == "test" and node.config.enabled]


def row_tests(graph: DbtGraph, feed: Feed) -> list[Any]:
    """Return the user's enabled tests on the landing source, but for `elementary_tests` and those marked `ignore`.

    A test that also reads something built from a published table of the feed's delivery is left out: it could pass
    only after the publication that it would block.
    """
    tests = [test for test in _tests_on(graph, feed) if not _is_elementarys(test)]
    if not tests:
        return []
    name = feed.settings.delivery
    feeds = declared_feeds(graph).values() if name else [feed]
    delivery = [one for one in feeds if isinstance(one, Feed) and one.settings.delivery == name]
    downstream = {node for one in delivery for node in descendants(graph, one.census.unique_id)}
    return [test for test in tests if downstream.isdisjoint(test.depends_on.nodes)]


def elementary_tests(graph: DbtGraph, feed: Feed) -> list[Any]:
    """These compare with baselines that Elementary's own hooks store, so under the gate they could never fail."""
    return [test for test in _tests_on(graph, feed) if _is_elementarys(test)]


def relations_read(graph: DbtGraph, nodes: Iterable[Any]) -> set[Sql]:
    """Return the tables and views that the nodes name with `source` or `ref`, also through ephemeral models."""
    found = set()
    for unique_id in {parent for node in nodes for parent in node.depends_on.nodes}:
        parent = graph.sources.get(unique_id) or graph.nodes.get(unique_id)
        if parent is not None:
            found |= {Sql(parent.relation_name)} if parent.relation_name else relations_read(graph, [parent])
    return found


def is_generic(test: Any) -> bool:
    return hasattr(test, "test_metadata")


def source_call(feed: Feed) -> str:
    """Return a pattern for the `source(...)` call that names the landing table."""
    source = feed.landing.unique_id.removesuffix(f".{feed.name}").split(".", 2)[2]
    return rf"""source\(\s*['"]{re.escape(source)}['"]\s*,\s*['"]{feed.name}['"]\s*\)"""


def _tests_on(graph: DbtGraph, feed: Feed) -> list[Any]:
    reading = [test for test in enabled_tests(graph) if feed.landing.unique_id in test.depends_on.nodes]
    return sorted((one for one in reading if _is_about(one, feed) and not _is_ignored(one)), key=lambda n: n.unique_id)


def _is_elementarys(test: Any) -> bool:
    # Those named `..._with_context` are plain queries.
    return any(re.fullmatch(r"macro\.elementary\.test_\w+(?<!_with_context)", name) for name in test.depends_on.macros)


def _is_ignored(test: Any) -> bool:
    ours = {**test.meta, **test.config.meta}.get("partition_gate")
    return isinstance(ours, dict) and ours.get("ignore") is True


def _is_about(test: Any, feed: Feed) -> bool:
    """Tell a test on the source from another table's test that only refers to it."""
    return not is_generic(test) or bool(re.search(source_call(feed), str(test.test_metadata.kwargs.get("model"))))
