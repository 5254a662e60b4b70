"""The way that a filter's rows take through a query, and whether they are all the rows of their groups."""

from dataclasses import dataclass, replace

from sqlglot import exp

from partition_gate_dagster.incremental_audit.lineage import Lineage
from partition_gate_dagster.incremental_audit.queries import (
    Node,
    aggregates,
    always_true,
    bare,
    branches,
    conditions,
    definition,
    inputs,
    same_tables,
)
from partition_gate_dagster.incremental_audit.verdicts import Judgement, unknown


@dataclass(frozen=True)
class Route:
    """The SELECTs that a filter's rows pass through. Rows that agree on `whole` pass together or not at all."""

    steps: tuple[exp.Select, ...] = ()
    whole: tuple[Node, ...] = ()

    def split_group(self, lineage: Lineage) -> Judgement | None:
        """Object to an aggregate over a group of which only some rows may have passed."""
        for grouping in (grouping for step in self.steps for grouping in _groupings(step)):
            grouped = [lineage.terms(node) for node in grouping]
            if not self.whole or any(lineage.terms(key) not in grouped for key in self.whole):
                return unknown(
                    "It aggregates only the newly loaded rows, so a group that gets a late row may lose its earlier "
                    "ones.",
                    "Select whole groups: give partition_gate.newly_loaded the group's columns as its key.",
                )
        return None


class Routes:
    """`judged` are the query's filters."""

    def __init__(self, lineage: Lineage, query: Node, judged: list[Node]) -> None:
        self._lineage, self._judged = lineage, judged
        # Spares walking a CTE twice.
        self._known: dict[int, dict[int, Route]] = {}
        self._routes = self._within(query)

    def of(self, condition: Node) -> Route | None:
        """Return None where the condition's SELECT does not decide which rows come out."""
        route = self._routes.get(id(condition.find_ancestor(exp.Select)))
        if route and not route.whole and isinstance(condition, exp.GT | exp.GTE):
            return replace(route, whole=(condition.this,))
        return route

    def joined_again(self, condition: Node, route: Route) -> Judgement | None:
        """Object where the filtered rows are also the other side of a join."""
        joined = (definition(source) for step in route.steps for source in inputs(step)[1:])
        if any(id(condition.find_ancestor(exp.Select)) in self._within(query) for query in joined if query):
            return unknown("It joins the newly loaded rows to each other, so a late row misses those of earlier runs.")
        return None

    def selects_keys(self, condition: Node) -> bool:
        """Recognize `key in (select key from the same table where ...)`, whose own conditions are all judged."""
        if not isinstance(condition, exp.In) or (keys := condition.args.get("query")) is None:
            return False
        query: Node | None = bare(keys)
        while query is not None:
            if not isinstance(query, exp.Select) or len(inputs(query)) != 1 or aggregates(query):
                return False
            if not all(always_true(c) or any(c is other for other in self._judged) for c in conditions(query)):
                return False
            # What both sides read is filtered alike for both.
            query = None if _shares_input(query, condition) else definition(inputs(query)[0])
        ours = [self._lineage.terms(node) for node in _compared(condition)]
        theirs = [self._lineage.terms(node) for node in (bare(keys).expressions if ours[1:] else [keys])]
        return ours == theirs and all(term.kind == "column" for terms in ours for term in terms)

    def _within(self, query: Node) -> dict[int, Route]:
        """Find each SELECT that decides which rows come out, by its id."""
        if id(query) in self._known:
            return self._known[id(query)]
        routes = self._known[id(query)] = {}
        for select in branches(query):
            below = {id(select): Route()}
            if (inner := next(map(definition, inputs(select)), None)) is not None:
                below |= self._within(inner)
            for condition in filter(self.selects_keys, conditions(select)):
                if same_tables(keys := condition.args["query"], select):
                    below = dict.fromkeys(self._within(keys), Route(whole=_compared(condition))) | below
            for place, route in below.items():
                steps = {id(step): step for step in (select, *route.steps, *routes.get(place, route).steps)}
                routes[place] = Route(tuple(steps.values()), route.whole)
        return routes


def _shares_input(query: exp.Select, condition: Node) -> bool:
    outer = condition.find_ancestor(exp.Select)
    return outer is not None and any(definition(inputs(query)[0]) is definition(one) for one in inputs(outer)[:1])


def _compared(condition: Node) -> tuple[Node, ...]:
    return tuple(condition.this.expressions) if isinstance(condition.this, exp.Tuple) else (condition.this,)


def _groupings(select: exp.Select) -> list[list[Node]]:
    """Return what each of a SELECT's aggregates groups by."""
    windows = [function.find_ancestor(exp.Window) for function in aggregates(select)]
    groupings = [window.args.get("partition_by") or [] for window in windows if window]
    plain = [projection for projection in select.expressions if not projection.find(exp.AggFunc)]
    if not (group := select.args.get("group")):
        return groupings + [[]] * (None in windows)
    # With nothing to compute, GROUP BY only drops repeats. A function that sqlglot does not know may be an aggregate.
    computes = None in windows or any(projection.find(exp.Anonymous) for projection in plain)
    return groupings + [[*plain, *group.expressions]] * computes
