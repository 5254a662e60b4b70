"""Finds the columns that only say when, or by which run, a row was built.

Running a query twice would not show them all: `current_date` and `{{ run_started_at }}` are the same both times.
"""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.lineage import lineage

from partition_gate_dagster.incremental_audit.findings import NotProven
from partition_gate_dagster.incremental_audit.lineage import CLOCKS, function_name
from partition_gate_dagster.incremental_audit.sql_tree import Node, dialects_for, parse
from partition_gate_dagster.project.dbt_adapter import INVOCATION_ID, Adapter, QueryError
from partition_gate_dagster.project.lineage import ancestors


def inherited_stamps(adapter: Adapter, model: Any, names: set[str]) -> set[str]:
    """Return those of `names` that a model upstream stamps. They change whenever that model is built."""
    found: set[str] = set()
    for unique_id in ancestors(adapter.graph, model.unique_id) - {model.unique_id}:
        node = adapter.graph.nodes.get(unique_id)
        if node and getattr(node, "language", None) == "sql" and any(name in node.raw_code.lower() for name in names):
            with suppress(QueryError):
                found |= stamped_columns(adapter.compile(node, full_refresh=True), node.raw_code, adapter.type)
    return found & names


def stamped_columns(sql: str, jinja: str, adapter: str) -> set[str]:
    """Name them in lower case. `jinja` is the model as it is written. SQL that cannot be read has none."""
    dialects, now = dialects_for(None, adapter), datetime.now(UTC)
    todays = {str(now.date()), str(now.astimezone().date())}
    printed = [text for text in (INVOCATION_ID, *todays) if text not in jinja]

    def is_stamp(node: Node) -> bool:
        if isinstance(node, exp.Literal):
            return any(text in node.name for text in printed)
        return isinstance(node, exp.Func) and bool(CLOCKS.fullmatch(function_name(node)))

    def is_made_of_stamps(name: str) -> bool:
        try:
            steps = [step.expression for step in lineage(name, query, {}, dialect=dialects[0]).walk()]
        except SqlglotError:
            return False
        return not any(step.find(exp.Table, exp.Star, exp.Placeholder, exp.AggFunc) for step in steps)

    try:
        query = parse(sql, dialects)
        names = {alias.alias.lower() for alias in query.find_all(exp.Alias) if any(map(is_stamp, alias.walk()))}
        return set(filter(is_made_of_stamps, names))
    except (NotProven, RecursionError):
        return set()
