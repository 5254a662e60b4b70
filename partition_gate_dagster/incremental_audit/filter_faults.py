"""The known ways in which a filter passes over a late row for good."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from sqlglot import exp

from partition_gate_dagster.incremental_audit.filters import Filter
from partition_gate_dagster.incremental_audit.findings import META_KEY, Finding
from partition_gate_dagster.incremental_audit.incremental_build import Build, Condition
from partition_gate_dagster.incremental_audit.intervals import DAY
from partition_gate_dagster.incremental_audit.load_times import names_a_partition, role_of
from partition_gate_dagster.incremental_audit.project_files import LOAD_WORDS
from partition_gate_dagster.incremental_audit.rendering import renderings
from partition_gate_dagster.incremental_audit.sql_tree import Node, conditions, driving_tables, reads_this
from partition_gate_dagster.incremental_audit.value_origins import Term

_NEWLY_LOADED = "Select the rows with partition_gate.newly_loaded, or filter on the source's load time as it does."
_DECLARE = f"If it tells when the row was written, give the source `meta: {{{META_KEY}: {{load_time: COLUMN}}}}`."
_DATES = re.compile(r"(^|_)(date|day|ds)$")


def filter_faults(build: Build) -> list[Finding]:
    findings = list(_microbatch(build)) if build.strategy == "microbatch" else []
    for condition in build.conditions:
        findings += _skipped_periods(build, condition.node)
        if condition.alternatives and not _may_be_a_business_rule(condition) and not _is_made_up_for(build, condition):
            # A row needs to pass only one side of an OR, so the mildest side counts.
            sides = [[fault for one in side for fault in _faults(build, one)] for side in condition.alternatives]
            findings += max(sides, key=lambda side: min((fault.rank for fault in side), default=float("inf")))
    return findings


def _may_be_a_business_rule(condition: Condition) -> bool:
    """A full build has it too, and it may only choose current rows, as in `valid_to > current_date`."""
    found = condition.alternatives[0][0]
    bound, joined = found.bounds[0], found.columns[0].joined or not condition.on_main_table
    is_about_now = bound.kind == "clock" and found.operator != "=" and found.is_exact and bound.shift >= 0
    return condition.in_full_build and bound.kind != "watermark" and (joined or is_about_now or bound.kind == "lookup")


def _is_made_up_for(build: Build, condition: Condition) -> bool:
    """Another branch of a union may read the same table's late rows."""
    found = condition.alternatives[0][0]
    others = (
        one for one in build.filters if one.role == "load_time" and one.columns[0].table == found.columns[0].table
    )
    return found.role == "not_load_time" and bool(condition.node.find_ancestor(exp.Union)) and any(others)


def _faults(build: Build, found: Filter) -> Iterator[Finding]:
    mark = found.bounds[0]
    yield from _wrong_column("A watermark" if mark.kind in ("watermark", "lookup") else "A fixed window", found)
    if mark.kind != "watermark" or not found.is_exact:
        return
    if gap := _gap(build, found):
        yield Finding("WATERMARK_GAP", f"The watermark on {found} {gap}.", _NEWLY_LOADED)
    if not found.allows_for_empty and (mark.fallback is None or _is_recent(mark.fallback)):
        effect = "skips all that was loaded before" if mark.fallback else "is NULL, and selects nothing"
        reason = f"Only after an empty first build, the watermark on {found} {effect}."
        yield Finding("EMPTY_FIRST_BUILD", reason, "Fall back on an early value: `coalesce(max(...), '1900-01-01')`.")


def _wrong_column(kind: str, found: Filter) -> Iterator[Finding]:
    lead, declared = f"{kind} on {found}", found.columns[0].table.source.load_time
    if found.role == "published":
        reason = f"{lead}, a published table: a held batch is published later with its old times, and is skipped."
        yield Finding("NOT_LOAD_TIME", reason, "Select the rows with partition_gate.changed_partitions.")
    elif found.role == "not_load_time":
        what = f"is not the load time (`{declared}`)" if declared else "is named or declared as an event's time"
        yield Finding("NOT_LOAD_TIME", f"{lead}, which {what}: a row that arrives late is never read.", _NEWLY_LOADED)
    elif found.role == "unsure" and all(column.table.is_stamped for column in found.columns):
        reason = f"{lead}, the time at which dbt wrote that model. It holds only if their runs never overlap."
        yield Finding("NOT_PROVEN", reason, "Carry the source's load time through, and filter on that.")
    elif found.role == "unsure":
        yield Finding("LOAD_TIME_UNDECLARED", f"{lead}, which nothing shows to be a load time.", _DECLARE)


def _gap(build: Build, found: Filter) -> str | None:
    """Say how a watermark skips rows even if its column is a load time."""
    column = found.columns[0]
    lookback = column.shift - (build.own_watermark(found) or found.bounds[0]).shift
    is_a_date = found.role in ("load_time", "unsure") and (column.truncated == DAY or _DATES.search(column.name))
    if is_a_date and found.operator == ">" and not lookback:
        return "is strict on a date, so the rest of that day is lost"
    if found.role != "load_time" and (column.table.is_stamped or not LOAD_WORDS.search(column.name)):
        return None
    if lookback < 0:
        return "is moved forward, past rows that are still to come"
    if found.operator == ">" and lookback < column.truncated:
        return "is strict, and looks back less than it rounds, so the rest of its own period is lost"
    if found.operator == ">" and not lookback:
        return "is strict, so a row that ties with it and commits later is lost"
    stored = build.lineage.output(build.query, found.bounds[0].name)[0]
    is_other = len(stored) == 1 and (stored[0].kind == "clock" or role_of(stored) == "not_load_time")
    if found.role == "load_time" and not lookback and is_other:
        return f"is the newest `{found.bounds[0].name}`: the two clocks differ, and rows fall between them"
    return None


def _is_recent(start: Term) -> bool:
    is_future = re.match(r"\d{4}-|infinity", start.name) and start.name >= datetime.now(UTC).date().isoformat()
    return start.kind == "clock" or bool(is_future)


def _skipped_periods(build: Build, condition: Node) -> Iterator[Finding]:
    """Look for `day not in (select day from this)`, or the same with NOT EXISTS."""
    select = condition.find(exp.Select)
    if isinstance(condition, exp.Not | exp.NEQ) and select and reads_this(select) and not select.find(exp.AggFunc):
        compared = conditions(select) if condition.find(exp.Exists) else select.expressions
        held = {term.name: [term] for node in compared for term in build.lineage.terms(node) if term.kind == "stored"}
        # A batch, or a day of loading, may well arrive whole.
        if names_a_partition(held) and not any("batch" in name or LOAD_WORDS.search(name) for name in held):
            reason = f"It skips each {' and '.join(held)} that it already holds, so a late row of one is never read."
            yield Finding("NOT_LOAD_TIME", reason, _NEWLY_LOADED)


def _microbatch(build: Build) -> Iterator[Finding]:
    """dbt puts a fixed window on each input that has an `event_time`."""
    for table in driving_tables(build.query):
        model, source = build.relations.model(table), build.relations.table(table.name).source
        name = renderings(build.relations.files, model)[0].config.get("event_time") if model else source.event_time
        if name and (columns := build.lineage.in_source(table, name := str(name).lower())[0]):
            yield from _wrong_column("A microbatch, and so a fixed window,", Filter(name, columns, ">=", []))
            if str(build.config.get("lookback")) == "0":
                reason = "A microbatch with `lookback=0`: what loads after a batch's last run is never read."
                yield Finding("WATERMARK_GAP", reason, "Set `lookback` to 1 or more.")
