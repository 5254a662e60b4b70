"""Judges a model's SQL. It is safe only if all that sets its incremental build apart from a full one is understood."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from partition_gate_dagster.incremental_audit.conditions import OFF_THE_MAIN_TABLE, Conditions
from partition_gate_dagster.incremental_audit.lineage import Lineage
from partition_gate_dagster.incremental_audit.queries import (
    Node,
    always_true,
    conditions,
    is_comparison,
    mentions_this,
    own_nodes,
    reads_this,
    selects,
)
from partition_gate_dagster.incremental_audit.remainder import doubt, hidden_window, place_of
from partition_gate_dagster.incremental_audit.routes import Route, Routes
from partition_gate_dagster.incremental_audit.stand_ins import WHOLE_PARTITIONS
from partition_gate_dagster.incremental_audit.strategies import Strategy
from partition_gate_dagster.incremental_audit.verdicts import Judgement, unknown, worst

# The ends of a dimension's version, which a join compares with a time to choose the version.
_VALIDITY = re.compile(r"(^|_)(valid|effective)_")
READS_EVERYTHING = Judgement("safe", "It has no incremental filter: every run reads all of its input.")


def judge_filters(lineage: Lineage, full: Node, incremental: Node, strategy: Strategy) -> Judgement:
    examiner = Conditions(lineage, full, strategy.unique_key)
    filters = list(_filters(lineage, full, incremental))
    judged = [condition for condition, _ in filters]
    routes = Routes(lineage, incremental, judged)
    judgements = []
    for condition, permanent in filters:
        if routes.selects_keys(condition) or not (judgement := examiner.judge(condition)):
            continue
        route = routes.of(condition)
        judgement = _in_its_place(lineage, judgement, condition, route, permanent)
        if judgement.verdict == "safe" and route and condition.name != WHOLE_PARTITIONS:
            objection = route.split_group(lineage) or routes.joined_again(condition, route)
            judgement = objection or strategy.objection(lineage, full, route.whole) or judgement
        judgements.append(judgement)
    verdict = worst(judgements or [READS_EVERYTHING])
    if verdict.verdict != "safe":
        return verdict
    filtered = bool(judgements)
    objection = examiner.closed_window() or doubt(full, incremental, judged, filtered=filtered)
    return objection or hidden_window(lineage, full, filtered) or verdict


def _filters(lineage: Lineage, full: Node, incremental: Node) -> Iterator[tuple[Node, bool]]:
    """Give each condition that can differ from run to run, and whether a full build has it too."""
    in_full = Counter(place_of(condition) for select in selects(full) for condition in conditions(select))
    for condition in (c for select in selects(incremental) if not reads_this(select) for c in conditions(select)):
        permanent = in_full[place_of(condition)] > 0
        in_full[place_of(condition)] -= 1
        if not always_true(condition) and (not permanent or _varies(lineage, condition)):
            yield condition, permanent


def _varies(lineage: Lineage, condition: Node) -> bool:
    """Whether a condition that both builds have can mean something else from one run to the next."""
    terms = lineage.terms(condition)
    if any(term.kind in ("clock", "given", "watermark", "stored") for term in terms) or mentions_this(condition):
        return True
    # A bound that is looked up, as from a table of runs, may be a watermark kept elsewhere.
    join = condition.find_ancestor(exp.Join, exp.Select)
    if isinstance(join, exp.Join) and join.side:
        return False
    if any(_VALIDITY.search(term.name) for term in terms if term.joined):
        return False
    from_elsewhere = len({term.table for term in terms if term.table}) > 1 or any(t.kind == "opaque" for t in terms)
    is_bound = from_elsewhere and not isinstance(condition, exp.EQ)
    return is_comparison(condition) and (is_bound or condition.find(exp.Select) is not None)


def _in_its_place(
    lineage: Lineage, judgement: Judgement, condition: Node, route: Route | None, permanent: bool
) -> Judgement:
    """Qualify a condition's verdict by where in the query it stands."""
    terms = [term for node in own_nodes(condition) if isinstance(node, exp.Column) for term in lineage.terms(node)]
    on_driver = route is not None and not any(term.joined for term in terms)
    if judgement.verdict == "unsafe" and permanent and judgement.may_be_a_rule:
        return unknown("It filters by a value that it looks up, which may be a business rule or may drop late rows.")
    if judgement.verdict == "unsafe" and permanent and not on_driver and not mentions_this(condition):
        return unknown("It filters a joined table by the clock, which may be a business rule or may drop late rows.")
    if judgement.verdict != "safe":
        return judgement
    within = condition.find_ancestor(exp.Join, exp.Select)
    if route is None or (isinstance(within, exp.Join) and within.side):
        return OFF_THE_MAIN_TABLE
    joins = [join for step in route.steps for join in step.args.get("joins") or () if join is not within]
    if any(join.side in ("RIGHT", "FULL") for join in joins):
        return unknown("It keeps the rows of a joined table too, and its filter says nothing of when those are loaded.")
    if any(join.args.get("using") or not always_true(join.args.get("on") or exp.true()) for join in joins):
        return replace(judgement, reason=f"{judgement.reason} It does not notice a late row in a table that it joins.")
    return judgement
