"""Rewrites a join that only filters as the condition that it stands for, so that one form is judged."""

from sqlglot import exp

from partition_gate_dagster.incremental_audit.queries import (
    Node,
    definition,
    inputs,
    operands,
    reads_this,
    same_tables,
    selects,
    tests_for_null,
)
from partition_gate_dagster.incremental_audit.stand_ins import THIS


def with_joins_as_conditions(query: Node) -> Node:
    for select in selects(query):
        for join in list(select.args.get("joins") or ()):
            inner = definition(join.this)
            if join.side == "LEFT" and (reads_this(inner) if inner else join.this.name.lower() == THIS):
                _as_not_exists(select, join)
            elif not join.side and join.kind in ("", "INNER") and inner and same_tables(inner, select):
                _as_in(select, join, inner)
    return query


def _as_not_exists(select: exp.Select, join: exp.Join) -> None:
    """`left join this ... where this.key is null`. What is ORed with that test only lets more rows in."""
    where, matching = select.args.get("where"), _matching(select, join)
    for condition in operands(where.this, exp.And) if where and matching else ():
        tests = [choice.this for choice in operands(condition, exp.Or) if tests_for_null(choice)]
        if any(_belongs(tested, join) for tested in tests) and not _used_outside(select, join, condition):
            lookup = exp.select("1").from_(join.this.copy()).where(*matching)
            condition.replace(exp.Not(this=exp.Exists(this=lookup)))
            join.pop()
            return


def _as_in(select: exp.Select, join: exp.Join, inner: Node) -> None:
    """A join to a list of the table's own keys, of which nothing else is used."""
    pairs = [
        (found.expression, found.this) if _belongs(found.this, join) else (found.this, found.expression)
        for found in _matching(select, join)
        if isinstance(found, exp.EQ) and _belongs(found.this, join) != _belongs(found.expression, join)
    ]
    if not pairs or len(pairs) != len(_matching(select, join)) or _used_outside(select, join, join):
        return
    if not isinstance(inner, exp.Select) or {name.lower() for name in inner.named_selects} != {
        theirs.name.lower() for _, theirs in pairs
    }:
        return
    ours, theirs = ([node.copy() for node in side] for side in zip(*pairs, strict=True))
    keys = exp.select(*theirs).from_(join.this.copy()).subquery()
    select.where(exp.In(this=exp.Tuple(expressions=ours) if ours[1:] else ours[0], query=keys), copy=False)
    join.pop()


def _matching(select: exp.Select, join: exp.Join) -> list[Node]:
    if on := join.args.get("on"):
        return operands(on, exp.And)
    tables = inputs(select)[0].alias_or_name, join.this.alias_or_name
    return [exp.column(key.name, tables[0]).eq(exp.column(key.name, tables[1])) for key in join.args.get("using") or ()]


def _belongs(node: Node, join: exp.Join) -> bool:
    return isinstance(node, exp.Column) and node.table.lower() == join.this.alias_or_name.lower()


def _used_outside(select: exp.Select, join: exp.Join, condition: Node) -> bool:
    inside = {id(column) for part in (join, condition) for column in part.find_all(exp.Column)}
    nodes = select.walk(prune=lambda node: isinstance(node, exp.With))
    return any(_belongs(node, join) and id(node) not in inside for node in nodes)
