"""Follows an expression through aliases, CTEs and upstream models to what it is made of."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Literal

from sqlglot import exp

from partition_gate_dagster.incremental_audit.amounts import DAY, seconds_in
from partition_gate_dagster.incremental_audit.project_files import Source
from partition_gate_dagster.incremental_audit.queries import (
    Node,
    bare,
    branches,
    definition,
    driving_tables,
    inputs,
    parse,
    tests_for_null,
)
from partition_gate_dagster.incremental_audit.rendering import Renderer
from partition_gate_dagster.incremental_audit.stand_ins import CLOCK, GIVEN, OPAQUE, THIS, opaque_name
from partition_gate_dagster.incremental_audit.terms import Table, Term, altered, truncated, varying, zoned
from partition_gate_dagster.incremental_audit.verdicts import NotUnderstood

_CLOCKS = re.compile(
    r"current_?(date|time|timestamp|datetime)|localtime(stamp)?|now|get(utc)?date|sysdate(time)?|systimestamp|today|(statement|transaction|clock|utc)_timestamp"
)
_TRUNCATIONS = re.compile(r"(date|timestamp|datetime|time)?_?trunc|__truncate__|date|to_date|ts_or_ds_to_date")
_CONVERSIONS = re.compile(
    r"timestamp|datetime|(try_)?to_timestamp(_[nl]?tz)?|ts_or_ds_to_(timestamp|datetime)|time_str_to_time|str_to_time"
)
_SHIFTS = re.compile(r"(date|time|timestamp|datetime|ts_or_ds)_?(add|sub)|__shift__")


class Lineage:
    def __init__(self, renderer: Renderer, dialects: tuple[str, ...]) -> None:
        self._renderer, self.dialects = renderer, dialects
        self._upstream = cache(self._parse_model)
        self._seen: dict[tuple[int, str], tuple[Node, list[Term], bool]] = {}

    def terms(self, node: Node) -> list[Term]:
        node = bare(node)
        match node:
            case exp.Column():
                return self._column(node)
            case exp.Select() | exp.SetOperation():
                return [term for select in branches(node) for term in self._scalar(select)]
            case exp.Literal():
                kind = _marker(node.name) or "constant"
                return [Term(kind, node.name)]
            case exp.Parameter() | exp.Placeholder():
                return [Term("given")]
            case exp.Cast():
                terms = self.terms(node.this)
                if node.to.is_type("date"):
                    return truncated(terms, "day")
                exact = node.to.is_type(*exp.DataType.TEMPORAL_TYPES, "bigint") and all(
                    digits.name in ("6", "7", "9") for digits in node.to.expressions
                )
                return terms if exact and not node.to.is_type("time", "timetz") else altered(terms)
            case exp.Max() | exp.All():
                terms = self.terms(node.this)
                return [replace(t, kind="watermark", fallback=None) if t.kind == "stored" else t for t in terms]
            case exp.Coalesce():
                return self._coalesce(node.this, node.expressions)
            case exp.If() | exp.Case() if spelled_out := _as_coalesce(node):
                return self._coalesce(*spelled_out)
            case exp.Add() | exp.Sub():
                return self._shifted(node, node.this, node.expression, "day", -1 if isinstance(node, exp.Sub) else 1)
            case exp.AtTimeZone():
                return zoned(self.terms(node.this), node.args["zone"].name)
            case exp.ConvertTimezone():
                zones = [zone.name for key in ("source_tz", "target_tz") if (zone := node.args.get(key))]
                return zoned(self.terms(node.args["timestamp"]), *zones)
            case exp.Func():
                return self._function(node)
        return self._mixed(node)

    def output(self, query: Node, name: str) -> list[Term]:
        """Return what a query's column of this name is made of."""
        return self._output(query, name)[0]

    def table(self, source: Node) -> Table:
        """Describe a table that the SQL names."""
        files = self._renderer.files
        source_name, name = self._renderer.relations.get(source.name.lower(), (None, source.name))
        if source_name is not None:
            declared = files.sources.get((source_name, name), Source()).loaded_at_field
            return Table(f"{source_name}.{name}", "source", self._only_column(declared))
        model = files.model(name)
        gated = name in files.published or (model and "partition_gate_published" in model.code)
        return Table(name, "published" if gated else "other")

    def upstream(self, tables: list[Node]) -> Iterator[tuple[str, Node]]:
        """Give each model that these tables' rows pass through on their way from a source, with its SQL."""
        waiting, seen = [tables], set()
        while waiting:
            for source in filter(self._is_model, waiting.pop()):
                if (name := self.table(source).label) not in seen:
                    seen.add(name)
                    for inner in self._upstream(name) or ():
                        waiting.append(driving_tables(inner))
                        yield name, inner

    def _column(self, column: exp.Column) -> list[Term]:
        name = column.name.lower()
        if name.startswith("__") and (kind := _marker(name)):
            return [Term(kind)]
        if not column.table and name in ("sysdate", "current_date", "current_timestamp"):
            return [_clock(name)]
        if name == "_dbt_max_partition":
            return [Term("watermark", name, altered=True)]
        select = column.find_ancestor(exp.Select)
        while select is not None:
            sources = [s for s in inputs(select) if column.table.lower() in ("", s.alias_or_name.lower())]
            terms, certain = self._among(sources, name)
            if not certain and not column.table and (alias := self._lateral_alias(select, column)):
                return self.terms(alias)
            if terms:
                return terms
            select = select.find_ancestor(exp.Select)
        return [Term("opaque", name)]

    def _lateral_alias(self, select: exp.Select, column: exp.Column) -> Node | None:
        """Most warehouses let a SELECT use its own aliases, where no input has a column of that name."""
        if self.dialects == ("postgres",):
            return None
        for projection in select.expressions:
            if any(inner is column for inner in projection.find_all(exp.Column)):
                break
            if isinstance(projection, exp.Alias) and projection.alias.lower() == column.name.lower():
                return projection
        return None

    def _among(self, sources: list[Node], name: str) -> tuple[list[Term], bool]:
        """Look for a column in each source. The flag says that it is surely there, and not merely possible."""
        found = []
        for source in sources:
            terms, certain = self._in_source(source, name)
            if isinstance(source.parent, exp.Join):
                terms = [replace(term, joined=term.kind == "column") for term in terms]
            found.append((terms, certain))
        sure = next((terms for terms, certain in found if certain), None)
        return (sure, True) if sure else ([term for terms, _ in found for term in terms], False)

    def _in_source(self, source: Node, name: str) -> tuple[list[Term], bool]:
        if (query := definition(source)) is not None:
            renamed = query.find_ancestor(exp.CTE, exp.Subquery)
            if source.alias_column_names or (renamed and renamed.alias_column_names):
                return [Term("opaque", name)], False
            return self._output(query, name)
        if not isinstance(source, exp.Table) or not source.name or source.alias_column_names:
            return [Term("opaque", name)], False
        if source.name.lower() == THIS:
            return [Term("stored", name)], False
        table = self.table(source)
        if not self._is_model(source) or (queries := self._upstream(table.label)) is None:
            return [Term("column", name, table)], name == table.load_time
        found = [self._output(query, name) for query in queries] or [([Term("opaque", name)], False)]
        # The time at which an upstream model was built is a column like any other, and not the clock.
        terms = [Term("opaque", name) if term.kind == "clock" else term for terms, _ in found for term in terms]
        return terms, all(certain for _, certain in found)

    def _is_model(self, source: Node) -> bool:
        return source.name.lower() in self._renderer.relations and self.table(source).kind == "other"

    def _output(self, query: Node, name: str) -> tuple[list[Term], bool]:
        # Remembered, because a diamond of CTEs has exponentially many paths. The query is kept so that its id is.
        if (id(query), name) not in self._seen:
            terms, certain = self._trace(query, name)
            self._seen[id(query), name] = query, list(dict.fromkeys(terms)), certain
        return self._seen[id(query), name][1:]

    def _trace(self, query: Node, name: str) -> tuple[list[Term], bool]:
        selects = branches(query)
        if not selects:
            return [Term("opaque", name)], False
        first, *others = selects
        terms, certain = self._projected(first, name)
        names = [projection.alias_or_name.lower() for projection in first.expressions]
        for other in others if terms else ():
            if first.is_star or other.is_star or name not in names or len(other.expressions) != len(names):
                terms = terms + (self._projected(other, name)[0] or [Term("opaque", name)])
            else:
                terms = terms + self.terms(other.expressions[names.index(name)])
        return terms, certain

    def _projected(self, select: exp.Select, name: str) -> tuple[list[Term], bool]:
        sources: list[Node] = []
        for projection in select.expressions:
            star = projection.this if isinstance(projection, exp.Column) else projection
            if isinstance(star, exp.Star):
                changes = [change for change in star.iter_expressions() if name in _names_in(change)]
                for change in changes:
                    if isinstance(change, exp.Alias) and change.alias.lower() == name:
                        return self.terms(change), True
                if not any(change.arg_key != "replace" for change in changes):
                    owner = projection.text("table").lower()
                    sources += [s for s in inputs(select) if owner in ("", s.alias_or_name.lower())]
            elif projection.alias_or_name.lower() == name:
                return self._grouped(select, self.terms(projection)), True
        terms, certain = self._among(sources, name)
        if not terms and any(projection.name == OPAQUE for projection in select.expressions):
            return [Term("opaque", name)], False
        return terms, certain

    def _scalar(self, select: exp.Select) -> list[Term]:
        if select.is_star and len(sources := inputs(select)) == 1 and (inner := definition(sources[0])):
            return self.terms(inner)
        terms = self._grouped(select, self.terms(select.expressions[0])) if select.expressions else []
        order = select.args.get("order")
        if order and select.args.get("limit") and order.expressions[0].args.get("desc"):
            sorted_by = order.expressions[0].this
            if sorted_by == exp.Literal.number(1) or self.terms(sorted_by) == terms:
                return [replace(term, kind="watermark") if term.kind == "stored" else term for term in terms]
        return terms

    @staticmethod
    def _grouped(select: exp.Select, terms: list[Term]) -> list[Term]:
        """With GROUP BY an empty model gives no row at all, so a fallback inside it never applies."""
        if select.args.get("group") or select.args.get("having"):
            return [replace(term, fallback=None) for term in terms]
        return terms

    def _coalesce(self, value: Node, fallbacks: list[Node]) -> list[Term]:
        first = self.terms(value)
        others = [term for other in fallbacks if not other.find(exp.Null) for term in self.terms(other)]
        if not others:
            return first
        if len(others) == 1 and all(term.kind == "watermark" for term in first):
            return [replace(term, fallback=term.fallback or others[0]) for term in first]
        looked_up = value.find(exp.Max, exp.Select) and all(term.kind == "column" for term in first)
        if (looked_up or all(t.kind == "stored" for t in first)) and all(term.kind == "constant" for term in others):
            return first
        return altered(first + others)

    def _function(self, node: exp.Func) -> list[Term]:
        name = (node.name if isinstance(node, exp.Anonymous) else node.sql_name()).lower()
        arguments = [inner for inner in node.iter_expressions() if not isinstance(inner, exp.Var | exp.DataType)]
        if name == OPAQUE:
            return [Term("opaque", opaque_name(arguments[0].name))]
        if _CLOCKS.fullmatch(name):
            return [_clock(name)]
        if _SHIFTS.fullmatch(name) and len(arguments) > 1:
            direction = -1 if name.endswith("sub") else 1
            if not isinstance(node, exp.Anonymous):
                return self._shifted(node, node.this, node.expression, node.text("unit") or "day", direction)
            if len(arguments) == 3:
                return self._shifted(node, arguments[2], arguments[1], arguments[0].name, direction)
            return self._shifted(node, arguments[0], arguments[1], "day", direction)
        if isinstance(node, exp.Anonymous) and not arguments:
            return [Term("given")]
        terms = varying([term for argument in arguments for term in self.terms(argument)])
        if _TRUNCATIONS.fullmatch(name):
            unit = node.text("unit") or (arguments[0].name if name == "__truncate__" else "day")
            return truncated(zoned(terms, zone.name) if (zone := node.args.get("zone")) else terms, unit)
        return terms if _CONVERSIONS.fullmatch(name) and len(arguments) == 1 else altered(terms)

    def _shifted(self, node: Node, moved: Node, amount: Node, unit: str, direction: int) -> list[Term]:
        if (seconds := seconds_in(amount, unit)) is None:
            return self._mixed(node)
        return [replace(term, shift=term.shift + direction * seconds) for term in self.terms(moved)]

    def _mixed(self, node: Node) -> list[Term]:
        return altered(varying([term for inner in node.iter_expressions() for term in self.terms(inner)]))

    def _parse_model(self, name: str) -> list[Node] | None:
        """Return an upstream model's SQL in each of its branches: none if it is unreadable, None if it is no model."""
        if (model := self._renderer.files.model(name)) is None:
            return None
        try:
            return [
                parse(sql, self.dialects) for sql in dict.fromkeys(r.full for r in self._renderer.renderings(model))
            ]
        except NotUnderstood:
            return []

    def _only_column(self, expression: str | None) -> str | None:
        try:
            columns = {c.name.lower() for c in parse(f"select {expression}", self.dialects).find_all(exp.Column)}
        except NotUnderstood:
            return None
        return columns.pop() if expression and len(columns) == 1 else None


def _marker(text: str) -> Literal["clock", "given", "opaque"] | None:
    if OPAQUE in text:
        return "opaque"
    if CLOCK in text or text.lower() in ("now", "today", "yesterday"):
        return "clock"
    return "given" if GIVEN in text else None


def _as_coalesce(node: exp.If | exp.Case) -> tuple[Node, list[Node]] | None:
    """Recognize `case when x is null then y else x end`."""
    test, *more = node.args.get("ifs") or [node]
    value = node.args.get("default") or node.args.get("false")
    if more or value is None or not tests_for_null(test.this) or test.this.this != value:
        return None
    return value, [test.args["true"]]


def _clock(function: str) -> Term:
    return Term("clock", truncated=DAY if function in ("current_date", "currentdate", "today") else 0)


def _names_in(node: Node) -> set[str]:
    return {identifier.name.lower() for identifier in node.find_all(exp.Identifier)}
