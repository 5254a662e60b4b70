"""Compares one incremental model with its full rebuild, or says why it cannot."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from partition_gate_dagster.errors import suggest
from partition_gate_dagster.incremental_audit.compare.load_time import load_time_names
from partition_gate_dagster.incremental_audit.compare.outcome import KINDS, Difference, RebuildComparison
from partition_gate_dagster.incremental_audit.compare.queries import Plan, find_differences, unsteady_columns
from partition_gate_dagster.incremental_audit.compare.settings import CompareSettings, settings_of
from partition_gate_dagster.incremental_audit.compare.stamps import inherited_stamps, stamped_columns
from partition_gate_dagster.project.columns import TableColumn
from partition_gate_dagster.project.dbt import DbtGraph
from partition_gate_dagster.project.dbt_adapter import Adapter, QueryError, without_comments
from partition_gate_dagster.project.lineage import macros_called
from partition_gate_dagster.templates import Sql

_CHANGES_THE_MODEL = re.compile(r"(?i)\b(delete\s+from|update|(insert|merge)\s+into)\s+\{\{-?\s*(this\b|\w+\s*-?\}\})")
_SETS_THE_ZONE = re.compile(r"(?i)\bset\s+(\w+\s+)?(@@)?time[ _]?zone\b")


class _NotCompared(Exception):
    pass


def is_incremental(model: Any) -> bool:
    return bool(re.search("incremental|insert_by", model.config.materialized))


def compare_model(adapter: Adapter, model: Any, where: str | None = None) -> RebuildComparison:
    settings = settings_of(model)
    if settings.skip:
        return RebuildComparison(f"Its `meta` skips it: {settings.skip}", is_skipped=True)
    try:
        comparison = _compare(adapter, model, settings, [one for one in (where, settings.where) if one])
    except _NotCompared as refusal:
        return RebuildComparison(str(refusal))
    except QueryError as error:
        return RebuildComparison(f"The warehouse could not compare it. {error}")
    if comparison.outcome == "differs" and (step := _step_beside_the_query(adapter.graph, model)):
        return RebuildComparison(f"Its query alone gives other rows, but dbt also runs {step}.")
    return comparison


def _compare(adapter: Adapter, model: Any, settings: CompareSettings, conditions: list[str]) -> RebuildComparison:
    relation, rebuild = _table_and_rebuild(adapter, model)
    in_table = {column.name.lower(): column for column in adapter.columns(relation)}
    in_rebuild = {name.lower(): name for name in adapter.column_names(rebuild)}
    for name in (*settings.ignore_columns, *filter(None, [settings.load_time])):
        if name.lower() not in in_table | in_rebuild:
            raise _NotCompared(f"Its `meta` names `{name}`, which is not one of its columns. {suggest(name, in_table)}")
    ignored = {name.lower() for name in settings.ignore_columns}
    shared = {name: column for name, column in in_table.items() if name in in_rebuild}
    stamped = stamped_columns(rebuild, model.raw_code, adapter.type)
    load_times = [settings.load_time.lower()] if settings.load_time else load_time_names(adapter.graph, model)
    plan = Plan(
        table=Sql(f"select * from {relation.render()}"),
        rebuild=Sql(rebuild),
        where=Sql(" and ".join(f"({condition}\n)" for condition in conditions) or "1 = 1"),
        key=_key(model.config.unique_key, shared),
        columns=list(shared.values()),
        load_time=next((shared[name] for name in load_times if name in shared and name not in stamped), None),
    )
    plan = _without(plan, (column for name, column in shared.items() if name in ignored | stamped))
    plan, differences, changed_columns = _measure(adapter, model, plan)
    # With no key, an earlier copy of a row cannot be told from a repeat.
    history = (("extra",) if plan.key else ("extra", "repeated")) if settings.keeps_history else ()
    uncounted = {kind: differences.pop(kind, Difference()).rows for kind in ("awaiting", *history)}
    return RebuildComparison(
        key=[column.name for column in plan.identity],
        where=" and ".join(conditions) or None,
        load_time=plan.load_time.name if plan.load_time else None,
        differences={kind: differences[kind] for kind in KINDS if kind in differences},
        changed_columns=changed_columns,
        missing_columns=[in_rebuild[name] for name in in_rebuild if name not in in_table.keys() | ignored],
        extra_columns=[in_table[name].name for name in in_table if name not in in_rebuild.keys() | ignored],
        left_out_columns=[column.name for column in shared.values() if column not in plan.columns],
        awaiting_rows=uncounted.pop("awaiting"),
        history_rows=sum(uncounted.values()),
    )


def _table_and_rebuild(adapter: Adapter, model: Any) -> tuple[Any, str]:
    if not is_incremental(model):
        raise _NotCompared(f"In this target dbt builds it as a {model.config.materialized}.")
    if model.language != "sql":
        raise _NotCompared("It is a Python model, which has no query to compare with.")
    if (relation := adapter.relation_of(model)) is None:
        raise _NotCompared(f"It is not built: there is no table {model.schema}.{model.alias}.")
    try:
        rebuild = adapter.compile(model, full_refresh=True)
    except QueryError as error:
        raise _NotCompared(f"dbt could not compile its full rebuild. {error}") from None
    own_name = re.escape(f"{model.schema}.{model.alias}")
    if re.search(rf"(?i)(?<!\w){own_name}(?!\w)", re.sub(r'["`]', "", without_comments(rebuild))):
        raise _NotCompared("Even its full rebuild reads its own table, so the comparison would prove nothing.")
    return relation, rebuild


def _measure(adapter: Adapter, model: Any, plan: Plan) -> tuple[Plan, dict[str, Difference], dict[str, int]]:
    """A model that is equal costs one query. Only a difference is looked into further."""
    found = find_differences(adapter, plan)
    # A row with a value that differs on every build is changed, or else both missing and extra.
    is_unmatched = found[0].keys() >= {"missing", "extra"}
    suspects = [column for column in plan.columns if is_unmatched or column.name in found[1]]
    if suspects and (unsteady := _differing_on_every_build(adapter, model, replace(plan, columns=suspects))):
        plan = _without(replace(plan, load_time=None) if plan.load_time in unsteady else plan, unsteady)
        found = find_differences(adapter, plan)
    if found[0].keys() & {"changed", "missing"} and plan.load_time:
        # A row that the last run passed over is newer than the table too, so ask what the next run would select.
        with suppress(QueryError):
            next_run = Sql(adapter.compile(model, full_refresh=False))
            return plan, *find_differences(adapter, replace(plan, next_run=next_run))
        plan = replace(plan, load_time=None)
    return plan, *found


def _differing_on_every_build(adapter: Adapter, model: Any, plan: Plan) -> list[TableColumn]:
    inherited = inherited_stamps(adapter, model, {column.name.lower() for column in plan.columns})
    unsteady = unsteady_columns(adapter, plan)
    return [column for column in plan.columns if column in unsteady or column.name.lower() in inherited]


def _key(unique_key: str | list[str] | None, columns: dict[str, TableColumn]) -> list[TableColumn]:
    """dbt prints a `unique_key` into its SQL, so it may be a list in one string, or an expression."""
    stated = [unique_key] if isinstance(unique_key, str) else unique_key or []
    parts = [part.strip() for text in stated for part in ([text] if re.search("[(']", text) else text.split(","))]
    return [columns.get(part.strip('"`').lower()) or TableColumn(part, "", Sql(part)) for part in parts if part]


def _without(plan: Plan, columns: Iterable[TableColumn]) -> Plan:
    """Leave columns out. A key that holds one of them identifies nothing, so whole rows are then compared."""
    left_out = set(columns)
    if not (kept := [column for column in plan.columns if column not in left_out]):
        raise _NotCompared("No column is left to compare.")
    return replace(plan, columns=kept, key=plan.key if left_out.isdisjoint(plan.key) else [])


def _step_beside_the_query(graph: DbtGraph, model: Any) -> str | None:
    """Name what else shapes the model's rows in a real rebuild."""
    before = [model.config.get("sql_header") or "", *(hook.sql for hook in model.config.pre_hook)]
    if any(map(_SETS_THE_ZONE.search, before)):
        return "a header or pre-hook that sets the time zone"
    hooks = " ".join(hook.sql for hook in model.config.post_hook)
    macros = (graph.macros[name] for name in (macros_called(graph, model) if hooks else ()))
    texts = [hooks, *(macro.macro_sql for macro in macros if macro.name.split("__")[-1] in hooks)]
    return "a post-hook that changes them" if any(map(_CHANGES_THE_MODEL.search, texts)) else None
