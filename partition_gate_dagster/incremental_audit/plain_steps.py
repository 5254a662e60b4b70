"""What the SQL around a safe filter may do: reshape rows, and combine only those that are selected together."""

from collections.abc import Iterable

from sqlglot import exp

from partition_gate_dagster.incremental_audit.findings import NotProven
from partition_gate_dagster.incremental_audit.incremental_build import Build
from partition_gate_dagster.incremental_audit.jinja_stubs import OPAQUE, WHOLE_PARTITIONS
from partition_gate_dagster.incremental_audit.sql_tree import Node, conditions, groupings, own_nodes
from partition_gate_dagster.incremental_audit.value_origins import Term

_CLAUSES = "with_ expressions from_ joins where group having qualify distinct order windows"
_MAKE_ROWS = "explode lateral unnest generateseries tablesample pivot rollup cube groupingsets"

# Rows that agree on these values are selected together or not at all.
Whole = list[list[Term]]


def check_steps(build: Build, steps: list[exp.Select], whole: Whole | None, judged: list[Node]) -> None:
    """Raise NotProven unless each step is plain, but for `judged` conditions. `whole` is None with no filter."""
    for select in steps:
        for node in own_nodes(select):
            if node.key in _MAKE_ROWS.split() or (
                node.key in ("anonymous", "tablealias") and node.name.lower() == OPAQUE
            ):
                raise NotProven(f"What `{build.relations.shown(node)}` does to its rows is not known.")
        if other := [name for name, value in select.args.items() if value and name not in _CLAUSES.split()]:
            raise NotProven(f"It has a {other[0].upper()}, which may leave late rows out.")
        joins = select.args.get("joins") or []
        if whole is None and any(join.side != "LEFT" for join in joins):
            raise NotProven("A row that loses its partner in a join stays in the model, though a rebuild drops it.")
        beside = select.find_ancestor(exp.Union) or any(node.find(exp.Select) for node in select.expressions)
        if whole is not None and (joins or beside):
            raise NotProven("It reads a second table, and its filter does not notice a late or corrected row there.")
        kinds = ({term.kind for term in build.lineage.terms(node)} for node in select.expressions)
        if whole is not None and any({"clock", "column"} <= found for found in kinds):
            raise NotProven("It works a column out from the clock, which goes stale in the rows that it passes over.")
        for grouping in () if whole is None else groupings(select):
            if not whole or not all(terms in map(build.lineage.terms, grouping) for terms in whole):
                fix = "Select whole groups: give partition_gate.newly_loaded the group's columns as its key."
                raise NotProven("It aggregates, ranks or de-duplicates rows of which it may have read only some.", fix)
        if (distinct := select.args.get("distinct")) and distinct.args.get("on"):
            _check_survivor(build, distinct.args["on"].expressions)
        for condition in conditions(select, joins=False):
            if not any(condition is one for one in judged):
                _check_condition(build, steps, condition)


def is_steady(build: Build, condition: Node) -> bool:
    """Whether a condition depends on its row alone."""
    if condition.find(exp.Select, exp.AggFunc, exp.Window) or condition.name == WHOLE_PARTITIONS:
        return False
    return {term.kind for term in build.lineage.terms(condition)} <= {"column", "constant"}


def _check_condition(build: Build, steps: list[exp.Select], condition: Node) -> None:
    shown, key = build.relations.shown(condition), _origins(build.key.values())
    terms = [term for column in condition.find_all(exp.Column) for term in build.lineage.terms(column)]
    if window := _row_number(steps, condition):
        _check_survivor(build, window.args.get("partition_by") or [])
    elif not is_steady(build, condition):
        raise NotProven(f"The condition `{shown}` is not one that the audit understands.")
    elif any(term.altered or term.origin not in key for term in terms):
        raise NotProven(f"A row that is corrected so that it no longer meets `{shown}` stays in the model.")


def _row_number(steps: list[exp.Select], condition: Node) -> Node | None:
    """Return the window of `row_number() over (...) = 1`, which may stand under an alias in another step."""
    if not isinstance(condition, exp.EQ) or condition.expression.name != "1":
        return None
    named = {one.alias.lower(): one.this for step in steps for one in step.expressions if one.alias}
    ranked: Node = named.get(condition.this.name.lower(), condition.this)
    return ranked if isinstance(ranked.this, exp.RowNumber) else None


def _check_survivor(build: Build, partition: list[Node]) -> None:
    """Of rows that are de-duplicated, a new one replaces the old one only if they have the same key."""
    if not _origins(build.key.values()) <= _origins(map(build.lineage.terms, partition)):
        raise NotProven("It keeps one of several rows that differ in their `unique_key`, so a former one may stay.")


def _origins(values: Iterable[list[Term]]) -> set[object]:
    return {term.origin for terms in values for term in terms if term.kind != "constant"}
