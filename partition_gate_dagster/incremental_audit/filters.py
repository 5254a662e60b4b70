"""Reads a condition as a filter: a lower bound on a column, which moves from run to run."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from sqlglot import exp

from partition_gate_dagster.incremental_audit.lineage import Lineage
from partition_gate_dagster.incremental_audit.load_times import Role, role_of
from partition_gate_dagster.incremental_audit.sql_tree import Node, bare, mentions_this, operands
from partition_gate_dagster.incremental_audit.value_origins import Term, altered

_OPERATORS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<=", "eq": "="}
_FLIPPED = {">": "<", ">=": "<=", "<": ">", "<=": ">=", "=": "="}
_NEGATED = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}


@dataclass(frozen=True)
class Filter:
    """`name operator bound`, with what each side comes from. `operator` is `>`, `>=` or `=`."""

    name: str
    columns: list[Term]
    operator: str
    bounds: list[Term]
    # An OR lets rows in by the state of the model alone, as when it is empty.
    allows_for_empty: bool = False

    @cached_property
    def role(self) -> Role:
        return role_of(self.columns, self.name)

    @property
    def is_exact(self) -> bool:
        """Whether all that is done to both sides is known."""
        return len(set(self.bounds)) == 1 and not any(term.altered for term in self.columns + self.bounds)

    def __str__(self) -> str:
        columns = sorted(self.columns, key=lambda term: role_of([term], self.name) != self.role)
        first, *others = dict.fromkeys(f"{term.table.label}.{term.name}".lstrip(".") for term in columns)
        origin = f"{first}{' and others' if others else ''}"
        return origin if columns[0].name == self.name else f"`{self.name}` (from {origin})"


def alternatives(lineage: Lineage, condition: Node) -> list[list[Filter]]:
    """Return the filters on each side of an OR, or nothing if some side has none."""
    sides, allows_for_empty = [], False
    for side in operands(condition, exp.Or):
        # Lazy, as following a column through upstream models is most of the audit's work.
        of_input = (term.kind == "column" for column in side.find_all(exp.Column) for term in lineage.terms(column))
        if mentions_this(side) and not any(of_input):
            allows_for_empty = True
        elif not (isinstance(side, exp.Is) and re.fullmatch(r"\S+ IS NULL", side.sql()) and all(of_input)):
            sides.append([found for part in operands(side, exp.And) if (found := _filter(lineage, bare(part)))])
    return [[replace(one, allows_for_empty=allows_for_empty) for one in side] for side in sides] if all(sides) else []


def _filter(lineage: Lineage, condition: Node) -> Filter | None:
    compared = bare(condition.this) if isinstance(condition, exp.Not) else condition
    left, operator, right = compared.this, _OPERATORS.get(compared.key, ""), compared.expression
    operator = operator if compared is condition else _NEGATED.get(operator, "")
    if isinstance(condition, exp.Between) or (isinstance(condition, exp.In) and condition.expressions):
        found = _bound(lineage, left, ">=", condition.args.get("low") or condition.expressions[0])
    elif operator and isinstance(left, exp.DateDiff) and right.is_number:
        # An age, as in datediff(day, event_time, current_date) <= 3.
        found = _bound(lineage, left.expression, _FLIPPED[operator], left.this)
    else:
        return _bound(lineage, left, operator, right) or _bound(lineage, right, _FLIPPED.get(operator, ""), left)
    return found and replace(found, bounds=altered(found.bounds))


def _bound(lineage: Lineage, value: Node, operator: str, bound: Node) -> Filter | None:
    is_a_match = operator == "=" and bound.find(exp.Column) and not bound.find(exp.Select)
    if operator not in (">", ">=", "=") or is_a_match or value.find(exp.Select):
        return None
    bounds = lineage.terms(bound)
    if not (kinds := {term.kind for term in bounds} - {"constant"}):
        return None
    columns = [term for term in lineage.terms(value) if term.kind != "constant"]
    own = {column.table for column in columns}
    if kinds == {"column"} and bound.find(exp.Select) and not any(t.altered or t.table in own for t in bounds):
        # A mark that is kept elsewhere, as in a table of runs.
        bounds = [replace(term, kind="lookup") if term.kind == "column" else term for term in bounds]
    elif kinds - {"watermark", "clock", "given"}:
        return None
    if {term.kind for term in columns} != {"column"}:
        return None
    return Filter((value.find(exp.Column) or value).name.lower(), columns, operator, bounds)
