"""The short list of shapes that equal a full rebuild. tests/integration/test_safe_shapes.py shows each on dbt."""

import re

from sqlglot import exp

from partition_gate_dagster.incremental_audit.findings import Finding, NotProven
from partition_gate_dagster.incremental_audit.incremental_build import BY_KEY, Build
from partition_gate_dagster.incremental_audit.intervals import DAY
from partition_gate_dagster.incremental_audit.jinja_stubs import WHOLE_PARTITIONS
from partition_gate_dagster.incremental_audit.load_times import identifying, names_a_partition
from partition_gate_dagster.incremental_audit.plain_steps import Whole, check_steps, is_steady
from partition_gate_dagster.incremental_audit.sql_tree import Node, conditions, inputs, mentions_this, operands

_PACKAGE_CALL = re.compile(r"\{\{[^}]*?(?<![\w.])(\w+)\.\w+\s*\(")
_DBTS_OWN = {"this", "adapter", "api", "config", "dbt", "exceptions", "model", "run_started_at", "target"}
_PARTIAL_MERGE = re.compile(r"predicates$|^merge_\w+_columns$|matched_")
_TRUE = ("TRUE", "1 = 1")
_OUR_HOOK = re.compile(r"^(pre_hook.*?)(partition_gate\s*\.\s*)?delete_changed_partitions", re.DOTALL)


def safe_shape(build: Build) -> Finding:
    """Name the model's shape, or raise NotProven with the first thing that keeps it off the list."""
    steps, hooks = list(build.relations.steps(build.query)), build.hooks
    if build.config.get("materialized") != "incremental" or build.has_unknown_settings:
        raise NotProven("Its materialization, or a macro or variable in its settings, is not known.")
    if build.strategy not in BY_KEY:
        raise NotProven(f"The strategy `{build.strategy}` may replace other rows than the model has read again.")
    if calls := [one.node for one in build.conditions if one.node.name == WHOLE_PARTITIONS]:
        reason, hooks = _changed_partitions(build, steps, calls[0]), [_OUR_HOOK.sub(r"\1", hook) for hook in hooks]
    elif build.only_appends:
        raise NotProven("It only appends, so a correction or a repeat may add a second row.", "Give it a `unique_key`.")
    elif any({term.kind for term in terms} - {"constant"} != {"column"} for terms in build.key.values()):
        raise NotProven("Its `unique_key` cannot be followed to its input's columns, and may differ on each run.")
    else:
        reason = _newly_loaded(build, steps) if build.filters else _everything(build, steps)
    if _outline(build, build.query) != _outline(build, build.relations.parse(build.full_sql)):
        raise NotProven("Its incremental build differs from a full one in more than a filter.")
    for name in (name for name in build.config if _PARTIAL_MERGE.search(name) and build.config[name]):
        raise NotProven(f"With `{name}`, a correction may not replace the whole of the old row.")
    if build.deletes(hooks):
        raise NotProven("A hook deletes rows, which the model may never hold again.")
    if absent := sorted(set(_PACKAGE_CALL.findall(" ".join(hooks))) - _DBTS_OWN - build.relations.files.macros.keys()):
        raise NotProven(f"A hook calls the package `{absent[0]}`, which is not installed.", "Run `dbt deps` first.")
    return Finding("SAFE_SHAPE", reason)


def _everything(build: Build, steps: list[exp.Select]) -> str:
    check_steps(build, steps, None, [one for step in steps for one in conditions(step) if _is_fixed_period(build, one)])
    if mentions_this(build.query) or build.depends_on_the_run:
        raise NotProven("The audit sees no filter, but what the model reads may depend on its variables or on the run.")
    return "It has no incremental filter: every run reads all of its input, and merges it by key."


def _changed_partitions(build: Build, steps: list[exp.Select], call: Node) -> str:
    whole = [build.lineage.terms(column) for column in call.expressions]
    if not whole[0][0].table.is_published or not any(map(_OUR_HOOK.match, build.hooks)):
        raise NotProven("partition_gate.changed_partitions needs a published table, and its pre-hook.")
    # The partition is deleted first, so a row that no longer meets a condition goes.
    check_steps(build, steps, whole, [call, *(c for step in steps for c in conditions(step) if is_steady(build, c))])
    return "It rebuilds each partition whose publication changed."


def _newly_loaded(build: Build, steps: list[exp.Select]) -> str:
    reason, condition = _load_time_filter(build), build.filtering[0]
    choice, whole = (condition.node, []) if condition.on_main_table else _keys_with_new_rows(build, steps)
    check_steps(build, steps, whole, [choice])
    # delete+insert is the strategy for a key that repeats, so there the key is not taken on trust.
    is_tested = any(term.name in term.table.source.unique for term, *_ in build.key.values() if not term.altered)
    if not (whole or is_tested) and (names_a_partition(build.key) or build.strategy == "delete+insert"):
        fix = "If none do, give the source's column a `unique` test. Else select with partition_gate.newly_loaded."
        raise NotProven("If several rows share a `unique_key`, a late one replaces the earlier ones.", fix)
    if not whole and len(parts := identifying([term for terms in build.key.values() for term in terms])) > 1:
        raise NotProven(f"Its `unique_key` is made of {', '.join(sorted(parts))}. A row is kept twice if one changes.")
    return f"{reason} A row's `unique_key` must never change."


def _load_time_filter(build: Build) -> str:
    found, condition = build.filters[0], build.filtering[0]
    column, mark = found.columns[0], build.own_watermark(found)
    if len(build.filters) > 1 or len({term.origin for term in found.columns}) > 1:
        raise NotProven("It has several filters, or one over several tables, of which one may run ahead of another.")
    bound, strict = mark or found.bounds[0], found.operator == ">"
    # Days nest in weeks and months, but weeks do not nest in months.
    nested = column.truncated == bound.truncated or column.truncated <= min(bound.truncated, DAY)
    lookback = column.shift - bound.shift - (column.truncated if strict or column.shift or not nested else 0)
    is_alone = not any(operands(side, exp.And)[1:] for side in operands(condition.node, exp.Or))
    if is_alone and found.is_exact and found.operator != "=":
        if found.role == "load_time" and bound.kind == "clock" and lookback > 0 and not condition.in_full_build:
            return f"A fixed window on the load time, {found}. It holds while no pause outlasts the window."
        if mark and (mark.fallback is None or mark.fallback.kind != "opaque") and lookback >= 0:
            if found.role == "publication":
                return f"A watermark on {found}, which rises in commit order. It keeps rows that leave that table."
            if found.role == "load_time":
                slow = "looks back" if lookback else "does not look back"
                return f"A watermark on the load time, {found}. It {slow} for slow commits."
    raise NotProven(f"The filter `{build.relations.shown(condition.node)}` is not one that is known to be safe.")


def _keys_with_new_rows(build: Build, steps: list[exp.Select]) -> tuple[Node, Whole]:
    """Find `key in (select key from the same table where <the filter>)`, and return it with the key."""
    for choice in (one for select in steps for one in conditions(select) if one.args.get("query")):
        ours = choice.this.expressions if isinstance(choice.this, exp.Tuple) else [choice.this]
        whole, inner = list(map(build.lineage.terms, ours)), list(build.relations.steps(choice.args["query"]))
        is_key = all(terms in build.key.values() and not terms[0].altered for terms in whole)
        is_own = is_key and {term.table for terms in whole for term in terms} == {build.filters[0].columns[0].table}
        if is_own and whole == list(map(build.lineage.terms, inner[0].expressions)):
            check_steps(build, inner, whole, [build.filtering[0].node])
            return choice, whole
    raise NotProven("Its filter is on a joined table, or picks rows by something other than their `unique_key`.")


def _is_fixed_period(build: Build, condition: Node) -> bool:
    ends = (term for end in list(condition.iter_expressions())[1:] for term in build.lineage.terms(end))
    is_a_range = isinstance(condition, exp.Between | exp.GT | exp.GTE | exp.LT | exp.LTE)
    return is_a_range and is_steady(build, condition) and all(re.match(r"\d{4}-\d\d-\d\d", end.name) for end in ends)


def _outline(build: Build, query: Node) -> list[object]:
    """Describe a build without its filter, which has been judged, for comparing it with the other."""
    steps = list(build.relations.steps(query))
    fixed = [one for step in steps for one in conditions(step) if is_steady(build, one) and one.sql() not in _TRUE]
    return [*fixed, *((step.expressions, [source.name for source in inputs(step)]) for step in steps)]
