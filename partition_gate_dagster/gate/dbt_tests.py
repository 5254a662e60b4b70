"""The dbt tests that a gate run requires: the four verdicts, and the user's own tests on the source."""

import re
from typing import Any

from partition_gate_dagster.evidence.records import VERDICTS, VerdictName
from partition_gate_dagster.project.dbt import DbtGraph
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.lineage import macros_called
from partition_gate_dagster.project.row_tests import enabled_tests, source_call

# More rows can only add failures to these, so passing on many batches at once is passing on each.
_MONOTONE = {
    "dbt": ("not_null", "unique", "accepted_values", "relationships"),
    "dbt_utils": ("accepted_range", "expression_is_true", "not_empty_string", "unique_combination_of_columns"),
}
_QUERYING = {"macro.dbt.run_query", "macro.dbt.statement"}


def verdict_tests(graph: DbtGraph, feed: Feed) -> dict[VerdictName, Any]:
    """Return each verdict's enabled test, or None for one that has none."""
    attached = {
        node.test_metadata.name: node
        for node in enabled_tests(graph)
        if getattr(node, "attached_node", None) == feed.census.unique_id
        and node.test_metadata.namespace == "partition_gate"
    }
    return {verdict: attached.get(f"{verdict}_verdict") for verdict in VERDICTS}


def make_strict(test: Any) -> None:
    """Undo any configuration that would let a verdict's test count other than its findings."""
    config = test.config
    config.where = config.limit = None
    config.fail_calc, config.warn_if, config.error_if = "count(*)", "!= 0", "!= 0"
    config.severity = "error"


def confine(graph: DbtGraph, test: Any, feed: Feed, scope: str) -> None:
    """Make a user's test read only the landing rows that meet `scope`.

    dbt's own `where` is ignored by a singular test, and breaks a generic one that gives `model` an alias or asks for
    its columns. So a CTE stands in for the table, except where the test runs queries that no CTE would reach.
    """
    landing, generic = feed.landing, hasattr(test, "test_metadata")
    # The line break ends any comment in the user's condition.
    test.config.where = test.config.where and f"({test.config.where}\n)"
    if generic and not _QUERYING.isdisjoint(macros_called(graph, test)):
        test.config.where = f"{test.config.where} and {scope}" if test.config.where else scope
        return
    named: str = landing.relation
    if generic:
        # `model` is told from any other mention of the table, as in `relationships`, by its lack of a database.
        kwargs = test.test_metadata.kwargs
        kwargs["model"] = re.sub(source_call(feed), r"\g<0>.include(database=false)", kwargs["model"])
        database = graph.sources[landing.unique_id].database
        named = named.removeprefix(f'"{database}".').removeprefix(f"{database}.")
    # The scope goes through the config and not the code, because batch ids must never be read as Jinja.
    confinement = {"table": landing.identifier, "relation": landing.relation, "named": named, "condition": scope}
    test.config.meta = {**test.config.meta, "partition_gate": confinement}
    test.depends_on.macros.append("macro.partition_gate.confined")
    test.raw_code = (
        f"{{% set gate_scope = model.config.meta.partition_gate %}}{{% set gate_code %}}{test.raw_code}\n"
        "{% endset %}{{ partition_gate.confined(gate_code, gate_scope) }}"
    )


def passes_for_each_if_for_all(test: Any) -> bool:
    metadata = getattr(test, "test_metadata", None)
    return (
        metadata is not None
        and metadata.name in _MONOTONE.get(package := metadata.namespace or "dbt", ())
        and f"macro.{package}.test_{metadata.name}" in test.depends_on.macros
        and test.config.fail_calc == "count(*)"
        and bool(re.fullmatch(r"!=\s*0|>=?\s*\d+", test.config.error_if.strip()))
    )
