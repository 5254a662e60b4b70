"""Which of the user's own dbt tests are the gate's to run."""

import re
from typing import Any

from partition_gate_dagster.project.dbt import DbtGraph
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.lineage import descendants


def enabled_tests(graph: DbtGraph) -> list[Any]:
    return [node for node in graph.nodes.values() if node.resource_type == "test" and node.config.enabled]


def row_tests(graph: DbtGraph, feed: Feed) -> list[Any]:
    """Return the user's enabled tests on the landing source, but for those marked `ignore`.

    A test that also reads something built from the published table is left out: it could pass only after the
    publication that it would block.
    """
    candidates = [node for node in enabled_tests(graph) if feed.landing.unique_id in node.depends_on.nodes]
    downstream = descendants(graph, feed.census.unique_id) if candidates else set()
    ours = [node for node in candidates if _is_about(node, feed) and not _is_ignored(node)]
    return sorted((node for node in ours if downstream.isdisjoint(node.depends_on.nodes)), key=lambda n: n.unique_id)


def source_call(feed: Feed) -> str:
    """Return a pattern for the `source(...)` call that names the landing table."""
    source = feed.landing.unique_id.removesuffix(f".{feed.name}").split(".", 2)[2]
    return rf"""source\(\s*['"]{re.escape(source)}['"]\s*,\s*['"]{feed.name}['"]\s*\)"""


def _is_ignored(test: Any) -> bool:
    ours = {**test.meta, **test.config.meta}.get("partition_gate")
    return isinstance(ours, dict) and ours.get("ignore") is True


def _is_about(test: Any, feed: Feed) -> bool:
    """Tell a test on the source from another table's test that only refers to it."""
    if not hasattr(test, "test_metadata"):
        return True
    return bool(re.search(source_call(feed), str(test.test_metadata.kwargs.get("model"))))
