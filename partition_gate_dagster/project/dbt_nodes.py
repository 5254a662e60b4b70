"""Every change that the gate makes to the nodes of a parsed graph before dbt runs them.

dbt promises nothing about these fields, so this is the module to check against a new dbt release. The macros in
`dbt_package/macros/tests/` check that each change to a user's test took effect, and make the test an error if not.
"""

import copy
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from partition_gate_dagster.project.dbt import DbtGraph
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.lineage import macros_called
from partition_gate_dagster.project.row_tests import is_generic, source_call

_QUERYING = {"macro.dbt.run_query", "macro.dbt.statement"}
_selections = itertools.count()


@dataclass(frozen=True)
class TestedRows:
    """The rows of one landing table that a test is to read."""

    feed: Feed
    condition: str
    # What `Inputs.for_dbt` gives.
    pin: dict[str, Any]


def select_only(nodes: Iterable[Any]) -> list[str]:
    """Tag nodes of a graph, and return the arguments that select them alone. A name would select its folder too."""
    tag = f"partition_gate_selection_{next(_selections)}"
    for node in nodes:
        node.tags = [*node.tags, tag]
    return ["--select", f"tag:{tag}", "--indirect-selection=empty"]


def set_run_context(node: Any, **values: object) -> None:
    """Give a node what its macros read with `partition_gate.gate_run()`. A config is never rendered as Jinja."""
    node.config.meta = {**node.config.meta, "partition_gate_run": values}


def pending_hooks(graph: DbtGraph) -> list[Any]:
    """Return the project's on-run-start and on-run-end hooks that the next command would run."""
    return [node for node in graph.nodes.values() if node.resource_type == "operation" and node.tags]


def disable_hooks(graph: DbtGraph) -> None:
    # dbt finds a hook by its tag.
    for hook in pending_hooks(graph):
        hook.tags = []


def narrow_freshness(source: Any, loaded_at: str, condition: str) -> None:
    source.loaded_at_field, source.freshness.filter = loaded_at, condition


def load_seed_from(seed: Any, csv_file: Path, column_types: Mapping[str, str]) -> None:
    seed.original_file_path = str(csv_file)
    seed.config.column_types, seed.config.delimiter = dict(column_types), ","


def mark_for_repair(model: Any, condition: str, downstream: Iterable[Any]) -> None:
    model.config.meta = {**model.config.meta, "partition_gate_repair": condition}
    model.config.full_refresh = False
    # Repaired rows keep their old load times, so an incremental model further down would skip them too.
    for child in downstream:
        child.config.full_refresh = child.config.full_refresh is not False


def make_strict(test: Any) -> None:
    """Undo any configuration that would let a verdict's test count other than its findings."""
    config = test.config
    config.where = config.limit = None
    config.fail_calc, config.warn_if, config.error_if = "count(*)", "!= 0", "!= 0"
    config.severity = "error"
    _store_no_failures(test)


def add_confined_copy(graph: DbtGraph, original: Any, unique_id: str, tables: Sequence[TestedRows]) -> Any:
    """Add a copy of a user's test that reads only these pinned rows. The first table is the one under test.

    dbt's own `where` is ignored by a singular test, and breaks a generic one that gives `model` an alias or asks for
    its columns. So a CTE stands in for each table, except where the test runs queries that no CTE would reach.
    """
    test, own, generic = copy.deepcopy(original), tables[0], is_generic(original)
    test.unique_id, test.config.materialized = unique_id, "partition_gate_test"
    _store_no_failures(test)
    # The line break ends any comment in the user's condition.
    test.config.where = test.config.where and f"({test.config.where}\n)"
    by_where = generic and not _QUERYING.isdisjoint(macros_called(graph, original))
    if by_where:
        test.config.where = f"{test.config.where} and {own.condition}" if test.config.where else own.condition
    if generic:
        kwargs = test.test_metadata.kwargs
        kwargs["model"] = re.sub(source_call(own.feed), "partition_gate.tested_table()", kwargs["model"])
    # The conditions go through the config and not the code, because batch ids must never be read as Jinja.
    described = [_describe(graph, table) for table in tables]
    set_run_context(test, **own.pin, tables=described, generic=generic, by_where=by_where)
    model = "_dbt_generic_test_kwargs.model" if generic else "none"
    test.raw_code = (
        f"{{% do partition_gate.enter_pin() %}}{{% set gate_code %}}{test.raw_code}\n"
        f"{{% endset %}}{{{{ partition_gate.confined(gate_code, {model}) }}}}"
    )
    graph.nodes[unique_id] = test
    return test


def _describe(graph: DbtGraph, table: TestedRows) -> dict[str, Any]:
    landing = table.feed.landing
    source, full_name = graph.sources[landing.unique_id], landing.relation.text
    return {
        "source": [source.source_name, source.name],
        "schema": landing.schema,
        "identifier": landing.identifier,
        "full_name": full_name,
        "short_name": full_name.removeprefix(f'"{source.database}".').removeprefix(f"{source.database}."),
        "relation": table.pin.get("relation", full_name),
        "as_of": table.pin.get("as_of"),
        "condition": table.condition,
    }


def _store_no_failures(test: Any) -> None:
    # Stored failures would be copies of payload rows, and would race between gates.
    test.config.store_failures, test.config.store_failures_as = False, None
