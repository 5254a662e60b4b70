"""Follows an expression through aliases, CTEs and upstream models to what it is made of."""

import re
from dataclasses import replace

from sqlglot import exp

from partition_gate_dagster.incremental_audit.intervals import DAY, seconds_in
from partition_gate_dagster.incremental_audit.jinja_stubs import CLOCK, GIVEN, OPAQUE, THIS
from partition_gate_dagster.incremental_audit.relations import Relations
from partition_gate_dagster.incremental_audit.sql_tree import Node, bare, branches, definition, inputs
from partition_gate_dagster.incremental_audit.value_origins import Kind, Term, altered, truncated

CLOCKS = re.compile(
    r"current_?(date|time|timestamp|datetime)|localtime(stamp)?|now|get(utc)?date|sysdate(time)?|systimestamp|today"
    r"|(statement|transaction|clock|utc)_timestamp"
)
_TRUNCATIONS = re.compile(r"(date|timestamp|datetime|time)?_?trunc|__truncate__|date|to_date|ts_or_ds_to_date")
_CONVERSIONS = re.compile(r"(try_|ts_or_ds_)?(to_)?(timestamp|datetime)(_[nl]?tz)?|(time_)?str_to_time")
_SHIFTS = re.compile(r"(date|time|timestamp|datetime|ts_or_ds)_?(add|sub)|__shift__")
_MARKERS: dict[str, Kind] = {OPAQUE: "opaque", CLOCK: "clock", GIVEN: "given"}

# What a column is made of, and whether it is surely there and not merely possible.
Found = tuple[list[Term], bool]


class Lineage:
    def __init__(self, relations: Relations) -> None:
        self._relations = relations

    def terms(self, node: Node) -> list[Term]:
        match node := bare(node):
            case exp.Literal() if node.name.lower() in ("now", "today", "yesterday"):
                return [Term("clock", altered=True)]
            case exp.Literal() | exp.Column() if kinds := [
                _MARKERS[text] for text in _MARKERS if text in node.name.lower()
            ]:
                return [Term(kinds[0], altered=True)]
            case exp.Literal():
                return [Term("constant", node.name)]
            case exp.Column():
                return self._column(node)
            case exp.Select() | exp.SetOperation():
                return [term for select in branches(node) for term in self._scalar(select)]
            case exp.Parameter() | exp.Placeholder():
                return [Term("given")]
            case exp.Cast() if node.to.is_type("date"):
                return truncated(self.terms(node.this), "day")
            case exp.Cast() if re.fullmatch(r"(TIMESTAMP|DATETIME|BIGINT)\w*(\([679]\))?", node.to.sql()):
                return self.terms(node.this)
            case exp.Max() | exp.All() | exp.Window(this=exp.Max()):
                return _newest(self.terms(node.this))
            case exp.Coalesce():
                return self._coalesce(node)
            case exp.Add() | exp.Sub():
                return self._shifted(node, node.this, node.expression, "day")
            case exp.Func():
                return self._function(node)
        return self._mixed(node)

    def output(self, query: Node, name: str) -> Found:
        # Remembered, because a diamond of CTEs has exponentially many paths.
        known: dict[str, Found] = query.meta.setdefault("outputs", {})
        if name not in known and (selects := branches(query)):
            first, *others = selects
            terms, certain = self._projected(first, name)
            names = [projection.alias_or_name.lower() for projection in first.expressions]
            for other in others if terms else ():
                if first.is_star or other.is_star or len(other.expressions) != len(names) or name not in names:
                    terms = terms + (self._projected(other, name)[0] or _lost(name))
                else:
                    terms = terms + self.terms(other.expressions[names.index(name)])
            known[name] = list(dict.fromkeys(terms)), certain
        return known.get(name, (_lost(name), False))

    def in_source(self, source: Node, name: str) -> Found:
        query = definition(source)
        if source.alias_column_names or (query and query.parent and query.parent.alias_column_names):
            return _lost(name), False
        if query:
            return self.output(query, name)
        if source.name.lower() == THIS:
            return [Term("stored", name)], False
        table, model = self._relations.table(source.name), self._relations.model(source)
        if not model or not (queries := self._relations.queries(model.name)):
            return [Term("column", name, table)], name == table.source.load_time
        found = [self.output(query, name) for query in queries]
        # What an upstream model made of the clock, or of a macro, is by now a column like any other.
        terms = [
            term
            if term.kind in ("column", "constant")
            else Term("column", name, replace(table, is_stamped=term.kind == "clock"))
            for terms, _ in found
            for term in terms
        ]
        return list(dict.fromkeys(terms)), all(certain for _, certain in found)

    def _column(self, column: exp.Column) -> list[Term]:
        name = column.name.lower()
        if not column.table and name in ("sysdate", "current_date", "current_timestamp"):
            return _clock(name)
        if name == "_dbt_max_partition":
            return [Term("watermark", name, altered=True)]
        select = column.parent_select
        while select is not None:
            terms, certain = self._among(select, column.table, name)
            # Most warehouses let a SELECT use its earlier aliases, where no input has a column of that name.
            for projection in (
                () if certain or column.table or self._relations.dialects == ("postgres",) else select.expressions
            ):
                if any(inner is column for inner in projection.find_all(exp.Column)):
                    break
                if projection.alias.lower() == name:
                    return self.terms(projection)
            if terms:
                return terms
            select = select.parent_select
        return _lost(name)

    def _among(self, select: exp.Select, owner: str, name: str) -> Found:
        possible = []
        for source in (source for source in inputs(select) if owner.lower() in ("", source.alias_or_name.lower())):
            terms, certain = self.in_source(source, name)
            terms = [replace(term, joined=True) for term in terms] if isinstance(source.parent, exp.Join) else terms
            if certain:
                return terms, True
            possible += [terms] if terms else []
        return _lost(name) if len(possible) > 1 else next(iter(possible), []), False

    def _projected(self, select: exp.Select, name: str) -> Found:
        for projection in select.expressions:
            if projection.alias_or_name.lower() == name:
                return self.terms(projection), True
        for star in (
            projection for projection in select.expressions if projection.is_star or projection.name == OPAQUE
        ):
            # As in `* replace (a as b)`, or a macro that may give any column.
            if not star.is_star or any(word.name.lower() == name for word in star.find_all(exp.Identifier)):
                return _lost(name), False
            if (found := self._among(select, star.text("table"), name))[0]:
                return found
        return [], False

    def _scalar(self, select: exp.Select) -> list[Term]:
        if select.is_star and len(sources := inputs(select)) == 1 and (inner := definition(sources[0])):
            return self.terms(inner)
        terms = self.terms(select.expressions[0]) if len(select.expressions) == 1 else [Term("opaque")]
        if select.args.get("limit") and (order := select.args.get("order")) and order.expressions[0].args.get("desc"):
            return altered(_newest(terms))
        # With GROUP BY an empty model gives no row at all, so a fallback inside it never applies.
        return [replace(term, fallback=None) for term in terms] if select.args.get("group") else terms

    def _coalesce(self, node: exp.Coalesce) -> list[Term]:
        first = self.terms(node.this)
        others = [term for other in node.expressions if not other.find(exp.Null) for term in self.terms(other)]
        if len(others) == 1 and all(term.kind == "watermark" for term in first):
            return [replace(term, fallback=term.fallback or others[0]) for term in first]
        is_a_mark = node.this.find(exp.Max) or all(term.kind == "stored" for term in first)
        return first if is_a_mark and all(term.kind == "constant" for term in others) else altered(first + others)

    def _function(self, node: exp.Func) -> list[Term]:
        name = function_name(node)
        arguments = [inner for inner in node.iter_expressions() if not isinstance(inner, exp.Var | exp.DataType)]
        if name == OPAQUE or (isinstance(node, exp.Anonymous) and not arguments and not CLOCKS.fullmatch(name)):
            return [Term("opaque" if arguments else "given")]
        if CLOCKS.fullmatch(name):
            return _clock(name)
        if _SHIFTS.fullmatch(name) and isinstance(node, exp.Anonymous) and len(arguments) == 3:
            return self._shifted(node, arguments[2], arguments[1], arguments[0].name)
        if _SHIFTS.fullmatch(name) and len(arguments) > 1:
            return self._shifted(node, arguments[0], arguments[1], node.text("unit") or "day")
        if name == "__truncate__":
            return truncated(self.terms(arguments[1]), arguments[0].name)
        if _TRUNCATIONS.fullmatch(name) and isinstance(node.this, Node) and not node.args.get("zone"):
            return truncated(self.terms(node.this), node.text("unit") or "day")
        return self.terms(arguments[0]) if _CONVERSIONS.fullmatch(name) and len(arguments) == 1 else self._mixed(node)

    def _shifted(self, node: Node, moved: Node, amount: Node, unit: str) -> list[Term]:
        if (seconds := seconds_in(amount, unit)) is None:
            return self._mixed(node)
        seconds *= -1 if function_name(node).endswith("sub") else 1
        return [replace(term, shift=term.shift + seconds) for term in self.terms(moved)]

    def _mixed(self, node: Node) -> list[Term]:
        terms = [term for inner in node.iter_expressions() for term in self.terms(inner)]
        return altered([term for term in terms if term.kind != "constant"] or terms[:1] or [Term("constant")])


def function_name(node: Node) -> str:
    return (
        node.sql_name() if isinstance(node, exp.Func) and node.key != "anonymous" else node.name or node.key
    ).lower()


def _lost(name: str) -> list[Term]:
    """Stand for a column that cannot be followed. Its name is all that is known of it."""
    return [Term("column", name)]


def _newest(terms: list[Term]) -> list[Term]:
    return [replace(term, kind="watermark", fallback=None) if term.kind == "stored" else term for term in terms]


def _clock(function: str) -> list[Term]:
    return [Term("clock", truncated=DAY if function in ("current_date", "currentdate", "today") else 0)]
