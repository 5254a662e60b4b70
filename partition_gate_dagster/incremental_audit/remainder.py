"""Looks at what is left of a model once its filters are judged, for anything else that could drop rows."""

from sqlglot import exp

from partition_gate_dagster.incremental_audit.conditions import DATE
from partition_gate_dagster.incremental_audit.lineage import Lineage
from partition_gate_dagster.incremental_audit.queries import (
    Node,
    aggregates,
    always_true,
    conditions,
    definition,
    driving_tables,
    inputs,
    is_comparison,
    mentions_this,
    operands,
    own_nodes,
    reads_this,
    selects,
)
from partition_gate_dagster.incremental_audit.stand_ins import OPAQUE, opaque_name
from partition_gate_dagster.incremental_audit.verdicts import Judgement, unknown

_MOVING = ("clock", "given")


def doubt(full: Node, incremental: Node, filters: list[Node], *, filtered: bool) -> Judgement | None:
    for marker in incremental.find_all(exp.Anonymous, exp.Identifier, exp.Literal):
        if OPAQUE in marker.name.lower() and not _is_projected(marker):
            name = opaque_name(marker.expressions[0].name) if marker.expressions else "a macro"
            return unknown(f"It calls {name}, whose SQL is not known.", "Run `dbt deps` if its package is missing.")
    sources_of_rows = (
        select for select in selects(incremental) if not reads_this(select) and not _is_projected(select)
    )
    if any(map(_keeps_the_first_rows, sources_of_rows)):
        return unknown("It has a LIMIT, or ranks all its rows together, which may leave late rows out.")
    bounds = (c for select in selects(incremental) for c in conditions(select) if is_comparison(c))
    if not filtered and any(DATE.match(value.name) for c in bounds for value in c.find_all(exp.Literal)):
        return unknown("Its only filter is a fixed date, which whoever runs it may move.")
    places = {place_of(condition) for condition in filters}
    # A condition that only the full build has, such as a first date, takes nothing from an incremental one.
    places |= _places(full) - _places(incremental)
    rest = _without(incremental, places)
    if mentions_this(rest):
        return unknown("It reads itself in a way that the audit does not understand.")
    if rest.sql(comments=False).lower() != _without(full, places).sql(comments=False).lower():
        return unknown("Its incremental build differs from a full one in more than a filter.")
    return None


def hidden_window(lineage: Lineage, query: Node, filtered: bool) -> Judgement | None:
    """Look for a window that is no condition of the model's own: in its dates, or in a model that it reads."""
    values = [series.args["start"] for series in query.find_all(exp.GenerateSeries, exp.GenerateDateArray)]
    terms = [term for value in values for term in lineage.terms(value)]
    for join in query.find_all(exp.Join):
        if (inner := definition(join.this)) is not None:
            terms += [term for key in join.args.get("using") or () for term in lineage.output(inner, key.name.lower())]
    if any(term.kind in _MOVING for term in terms):
        return unknown("It joins or builds on dates that move with the clock or a variable, and may skip late rows.")
    # A model with no filter of its own is likely to get one from something that it joins.
    for name, upstream in lineage.upstream(driving_tables(query) if filtered else list(query.find_all(exp.Table))):
        for condition in (c for select in selects(upstream) for c in conditions(select)):
            if is_comparison(condition) and any(term.kind in _MOVING for term in lineage.terms(condition)):
                return unknown(f"Upstream, {name} filters by the clock or a variable, and may hide late rows from it.")
    return None


def _keeps_the_first_rows(select: exp.Select) -> bool:
    windows = (node for node in own_nodes(select) if isinstance(node, exp.Window))
    return bool(select.args.get("limit")) or any(
        w.args.get("order") and not w.args.get("partition_by") for w in windows
    )


def _places(query: Node) -> set[tuple[str, str]]:
    return {place_of(condition) for select in selects(query) for condition in conditions(select)}


def _without(query: Node, places: set[tuple[str, str]]) -> Node:
    """Copy a query without these conditions, and without the lookups and CTEs that only served them."""
    query = query.copy()
    for select in selects(query):
        for name in ("where", "having", "qualify"):
            if clause := select.args.get(name):
                own = [c for c in conditions(select) if c.find_ancestor(type(clause)) is clause]
                kept = [c for c in own if place_of(c) not in places and not always_true(c)]
                select.set(name, type(clause)(this=exp.Tuple(expressions=kept)) if kept else None)
        for join in list(select.args.get("joins") or ()):
            lookup, on = definition(join.this), join.args.get("on")
            if isinstance(lookup, exp.Select) and _is_one_value(lookup) and (on is None or _all_dropped(on, places)):
                join.pop()
    for cte in reversed(list(query.find_all(exp.CTE, bfs=False))):
        if not any(table.name.lower() == cte.alias.lower() for table in query.find_all(exp.Table)):
            clause = cte.parent
            cte.pop()
            if clause is not None and not clause.expressions:
                clause.pop()
    return query


def _all_dropped(clause: Node, places: set[tuple[str, str]]) -> bool:
    return all(always_true(condition) or place_of(condition) in places for condition in operands(clause, exp.And))


def place_of(condition: Node) -> tuple[str, str]:
    """Identify a condition across the two builds, by its CTE and its text."""
    cte = condition.find_ancestor(exp.CTE)
    return cte.alias if cte else "", condition.sql(comments=False)


def _is_one_value(select: exp.Select) -> bool:
    """Whether a SELECT gives exactly one row, so that joining it neither drops nor repeats any."""
    if any(select.args.get(name) for name in ("group", "having", "qualify", "limit")):
        return False
    return not inputs(select) or (reads_this(select) and bool(aggregates(select)))


def _is_projected(node: Node) -> bool:
    while node.parent is not None and not isinstance(node.parent, exp.Select):
        node = node.parent
    return node.arg_key in ("expressions", "group", "order") and not isinstance(node.args.get("alias"), exp.TableAlias)
