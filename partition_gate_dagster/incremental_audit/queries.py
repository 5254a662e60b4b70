"""Parsing a model's SQL, and finding the way around it."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from partition_gate_dagster.errors import UsageError, suggest
from partition_gate_dagster.incremental_audit.stand_ins import THIS
from partition_gate_dagster.incremental_audit.verdicts import NotUnderstood

Node = exp.Expr

_ADAPTERS = {"sqlserver": "tsql", "synapse": "tsql", "glue": "spark", "alloydb": "postgres", "greenplum": "postgres"}
_LIKELIEST = ("snowflake", "bigquery", "postgres", "databricks", "redshift", "duckdb", "tsql")
_INTERVAL = re.compile(r"\binterval\s*'([^']*)'", re.IGNORECASE)


def dialects_for(named: str | None, adapter: str | None) -> tuple[str, ...]:
    """Return the dialect to read in, or the ones to try in turn where nothing says which."""
    known = [dialect.value for dialect in sqlglot.Dialects if dialect.value]
    wanted = (named or adapter or "").lower()
    if (wanted := _ADAPTERS.get(wanted, wanted)) in known:
        return (wanted,)
    if named:
        raise UsageError(f"--dialect: there is no dialect `{named}`. {suggest(named, known)}")
    return _LIKELIEST


def parse(sql: str, dialects: tuple[str, ...]) -> Node:
    sql, complaints = _INTERVAL.sub(_kept_whole, sql), []
    for dialect in dialects:
        try:
            with _quietly():
                statements = [found for found in sqlglot.parse(sql, dialect) if found]
        except SqlglotError as error:
            detail = error.errors[0] if isinstance(error, ParseError) and error.errors else None
            near = f", near `{detail['highlight']}`" if detail else ""
            complaints.append(f"It does not parse as {dialect} SQL{near}.")
            continue
        statements = [found for found in statements if not isinstance(found, exp.Semicolon)]
        if len(statements) == 1 and isinstance(statements[0], exp.Select | exp.SetOperation | exp.Subquery):
            return statements[0]
        complaints.append("It is not one SELECT statement.")
    raise NotUnderstood(complaints[0])


def _kept_whole(interval: re.Match[str]) -> str:
    """sqlglot reads `interval '3 days ago'` as three days, and drops the rest. A cast keeps the text."""
    rest, amounts = exp.INTERVAL_STRING_RE.subn("", interval[1])
    return f"cast('{interval[1]}' as interval)" if amounts == 1 and rest else interval[0]


def bare(node: Node) -> Node:
    """Look through parentheses and an alias."""
    while isinstance(node, exp.Paren | exp.Subquery | exp.Alias):
        node = node.this
    return node


def operands(node: Node, connector: type[exp.Connector]) -> list[Node]:
    """Split a chain of ANDs, or of ORs."""
    node = node.unnest() if isinstance(node, exp.Paren) else node
    if isinstance(node, connector):
        return [*operands(node.this, connector), *operands(node.expression, connector)]
    return [node]


def conditions(select: exp.Select) -> list[Node]:
    """Return everything that a row must meet to come out of this SELECT."""
    clauses = [clause.this for name in ("where", "having", "qualify") if (clause := select.args.get(name))]
    clauses += [on for join in select.args.get("joins") or () if (on := join.args.get("on"))]
    return [condition for clause in clauses for condition in operands(clause, exp.And)]


def inputs(select: exp.Select) -> list[Node]:
    """Return what a SELECT reads, its FROM first."""
    clauses = [clause for clause in select.iter_expressions() if isinstance(clause, exp.From)]
    return [clause.this for clause in (*clauses, *(select.args.get("joins") or ()))]


def definition(source: Node) -> Node | None:
    """Return the query behind a subquery or a CTE's name, or None for a table."""
    if isinstance(source, exp.Subquery):
        return bare(source)
    if not isinstance(source, exp.Table) or source.db:
        return None
    inner: Node = source
    while (outer := inner.parent) is not None:
        if isinstance(outer, exp.With):
            visible = outer.expressions[: inner.index]
        else:
            visible = outer.ctes if isinstance(outer, exp.Query) and not isinstance(inner, exp.With) else []
        for cte in visible:
            if cte.alias.lower() == source.name.lower():
                return bare(cte.this)
        inner = outer
    return None


def branches(query: Node) -> list[exp.Select]:
    """Return the SELECTs whose rows a query gives: both sides of a UNION, the left of an EXCEPT."""
    query = bare(query)
    if isinstance(query, exp.SetOperation):
        return branches(query.this) + (branches(query.expression) if isinstance(query, exp.Union) else [])
    return [query] if isinstance(query, exp.Select) else []


def driving_tables(query: Node) -> list[Node]:
    """Follow FROM, through CTEs and subqueries, to the tables whose rows the query gives."""
    found, waiting = [], {id(query): query}
    seen = set(waiting)
    while waiting:
        for source in (source for select in branches(waiting.popitem()[1]) for source in inputs(select)[:1]):
            if (inner := definition(source)) is None:
                found.append(source)
            elif id(inner) not in seen:
                seen.add(id(inner))
                waiting[id(inner)] = inner
    return found


def own_nodes(node: Node) -> Iterator[Node]:
    """Walk an expression without entering its subqueries."""
    return node.walk(prune=lambda inner: inner is not node and isinstance(inner, exp.Query))


def selects(query: Node) -> list[exp.Select]:
    return list(query.find_all(exp.Select))


def is_comparison(condition: Node) -> bool:
    if isinstance(condition, exp.Or | exp.And | exp.Not | exp.Paren):
        return any(map(is_comparison, condition.iter_expressions()))
    return isinstance(condition, exp.GT | exp.GTE | exp.LT | exp.LTE | exp.EQ | exp.Between)


def always_true(condition: Node) -> bool:
    if isinstance(condition, exp.EQ):
        return isinstance(condition.this, exp.Literal) and condition.this == condition.expression
    return condition == exp.true()


def mentions_this(node: Node) -> bool:
    return any(table.name.lower() == THIS for table in node.find_all(exp.Table))


def aggregates(select: exp.Select) -> list[Node]:
    """Return the functions that a SELECT computes over several rows, other than those that rank them."""
    nodes = (node for projection in select.expressions for node in own_nodes(projection))
    found = (node for node in nodes if isinstance(node, exp.AggFunc | exp.Window))
    functions = (node.this if isinstance(node, exp.Window) else node for node in found)
    return [function for function in functions if function.key not in ("rank", "denserank", "rownumber")]


def reads_this(query: Node) -> bool:
    return [table.name.lower() for table in driving_tables(query)] == [THIS]


def same_tables(one: Node, other: Node) -> bool:
    return [table.name for table in driving_tables(one)] == [table.name for table in driving_tables(other)]


def tests_for_null(condition: Node) -> bool:
    is_test = isinstance(condition, exp.Is) and isinstance(condition.expression, exp.Null)
    return is_test and not condition.args.get("negate")


@contextmanager
def _quietly() -> Iterator[None]:
    logger = logging.getLogger("sqlglot")
    before, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = before
