"""Parsing a model's SQL, and finding the way around it."""

import logging
import re
from collections.abc import Iterator

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from partition_gate_dagster.errors import UsageError, suggest
from partition_gate_dagster.incremental_audit.findings import NotProven
from partition_gate_dagster.incremental_audit.jinja_stubs import THIS

Node = exp.Expr

_ADAPTERS = {"sqlserver": "tsql", "synapse": "tsql", "glue": "spark", "alloydb": "postgres", "greenplum": "postgres"}
_LIKELIEST = ("snowflake", "bigquery", "postgres", "databricks", "redshift", "duckdb", "tsql")
_INTERVAL = re.compile(r"\binterval\s*'([^']*)'", re.IGNORECASE)

# What matters of sqlglot's warnings is in the verdict.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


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
    raise NotProven(complaints[0])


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


def conditions(select: exp.Select, *, joins: bool = True) -> list[Node]:
    """Return everything that a row must meet to come out of this SELECT."""
    clauses = [clause.this for name in ("where", "having", "qualify") if (clause := select.args.get(name))]
    clauses += [on for join in select.args.get("joins") or () if joins and (on := join.args.get("on"))]
    return [condition for clause in clauses for condition in operands(clause, exp.And)]


def inputs(select: exp.Select) -> list[Node]:
    """Return what a SELECT reads, its FROM first."""
    return [clause.this for clause in (select.args.get("from_"), *(select.args.get("joins") or ())) if clause]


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
    found, waiting = [], [query]
    for source in (source for inner in waiting for select in branches(inner) for source in inputs(select)[:1]):
        if (inner := definition(source)) is None:
            found.append(source)
        elif not any(inner is other for other in waiting):
            waiting.append(inner)
    return found


def own_nodes(node: Node) -> Iterator[Node]:
    """Walk an expression without entering its subqueries."""
    return node.walk(prune=lambda inner: inner is not node and isinstance(inner, exp.Query))


def deciding_conditions(query: Node) -> Iterator[tuple[Node, bool]]:
    """Give each condition that can keep a row out of the result, and whether the main table's rows pass through it."""
    waiting, seen = [(query, True)], set()
    while waiting:
        inner, is_main = waiting.pop()
        for select in (select for select in branches(inner) if id(select) not in seen and not reads_this(select)):
            seen.add(id(select))
            joins = [join for join in select.args.get("joins") or () if join.side != "LEFT" and join.kind != "ANTI"]
            on = [one for join in joins if join.args.get("on") for one in operands(join.args["on"], exp.And)]
            for condition in conditions(select, joins=False) + on:
                yield condition, is_main
                if isinstance(condition, exp.Exists) or condition.args.get("query"):
                    waiting.insert(0, (condition.args.get("query") or condition.this, False))
            # The main table's way is walked first, as a CTE may be joined too.
            waiting[:0] = [(found, False) for join in joins if (found := definition(join.this))]
            waiting += [(found, is_main) for source in inputs(select)[:1] if (found := definition(source))]


def mentions_this(node: Node) -> bool:
    return any(table.name.lower() == THIS for table in node.find_all(exp.Table))


def groupings(select: exp.Select) -> list[list[Node]]:
    """Return what a SELECT groups by, each time that it combines rows: in windows, aggregates and DISTINCT."""
    nodes = list(own_nodes(select))
    defined = {window.name: window for window in select.args.get("windows") or ()}
    windows = [defined.get(node.alias, node) for node in nodes if isinstance(node, exp.Window)]
    found = [window.args.get("partition_by") or [] for window in windows]
    plain = [projection for projection in select.expressions if not projection.find(exp.AggFunc)]
    if distinct := select.args.get("distinct"):
        found.append(distinct.args["on"].expressions if distinct.args.get("on") else plain)
    if group := select.args.get("group"):
        return [*found, [*plain, *group.expressions]]
    totals = any(isinstance(node, exp.AggFunc) and not node.find_ancestor(exp.Window) for node in nodes)
    return [*found, []] if totals else found


def reads_this(query: Node) -> bool:
    return [table.name.lower() for table in driving_tables(query)] == [THIS]
