"""The known ways in which dbt, given the right rows, still leaves a model that a full rebuild would not."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, takewhile

from sqlglot import exp

from partition_gate_dagster.incremental_audit.filters import alternatives
from partition_gate_dagster.incremental_audit.findings import Finding, NotProven
from partition_gate_dagster.incremental_audit.incremental_build import BY_KEY, Build
from partition_gate_dagster.incremental_audit.load_times import names_a_partition, role_of
from partition_gate_dagster.incremental_audit.sql_tree import conditions, mentions_this, operands

_FLAG = r"(coalesce\()?[\w.\"]*deleted[\w\"]*(, (false|0)\))?"
_NOT_DELETED = re.compile(rf"not {_FLAG}( is true)?|{_FLAG} (= false|= 0|is null|is false|(<>|is distinct from) true)")


def write_faults(build: Build) -> list[Finding]:
    # A hook, or a look at the model's own rows, may make up for any of these.
    own = [table.parent_select for table in build.query.find_all(exp.Table) if mentions_this(table)]
    if build.deletes(build.hooks) or any(one and (one.args.get("joins") or not one.find(exp.Max)) for one in own):
        return []
    if build.config.get("materialized") != "incremental" or build.has_unknown_settings:
        return []
    findings = list(_overwritten(build)) if build.strategy == "insert_overwrite" else []
    with suppress(NotProven):
        findings.extend(chain(_doubled(build), _deleted_rows_kept(build)) if build.strategy in BY_KEY else ())
    return findings


def _overwritten(build: Build) -> Iterator[Finding]:
    if len(build.filters) != 1 or not build.filtering[0].on_main_table or build.filtering[0].in_full_build:
        return
    stated = build.config.get("partition_by") or build.config.get("partitioned_by")
    if not stated:
        reason = "It overwrites with no partition, so each run replaces the whole table with the rows of its filter."
        yield Finding("PARTIAL_OVERWRITE", reason, "Merge by a `unique_key`, or give `partition_by`.")
    for name, terms in build.outputs(stated.get("field") if isinstance(stated, dict) else stated).items():
        if build.filters[0].role == "load_time" and terms and role_of(terms, name) == "not_load_time":
            reason = f"It overwrites each partition of `{name}` that gets a newly loaded row with those rows alone."
            yield Finding("PARTIAL_OVERWRITE", reason, "Select all the rows of each partition that has a new one.")


def _doubled(build: Build) -> Iterator[Finding]:
    if build.only_appends:
        mark = build.own_watermark(build.filters[0]) if len(build.filters) == 1 else None
        if (mark and (mark.shift < 0 or build.filters[0].operator == ">=")) or _reads_everything(build):
            reason = "It only appends, and each run selects rows that it already holds, so those are doubled."
            yield Finding("ROWS_DOUBLED", reason, "Give it a `unique_key`, and the strategy merge or delete+insert.")
        return
    for predicate in (text for text in build.predicates if "dbt_internal_dest" in text.lower()):
        where = build.relations.parse(f"select 1 from held as dbt_internal_dest where {predicate}").args["where"]
        is_a_window = not where.find(exp.Select) and alternatives(build.lineage, where.this)
        if is_a_window and ({one.role for one in build.filters} == {"load_time"} or _reads_everything(build)):
            reason = f"The predicate `{predicate}` hides older rows from the merge, so a correction to one is doubled."
            yield Finding("ROWS_DOUBLED", reason, "Remove it, or bound it by the oldest of the selected rows.")


def _reads_everything(build: Build) -> bool:
    """A model that stamps its rows with the clock may mean to append a snapshot."""
    selects = [] if build.depends_on_the_run else list(build.relations.steps(build.query))
    kinds = {term.kind for select in selects for node in select.expressions for term in build.lineage.terms(node)}
    return bool(selects) and not any(map(conditions, selects)) and kinds <= {"column", "constant"}


def _deleted_rows_kept(build: Build) -> Iterator[Finding]:
    # A group, or a partition, is put right when it is read again.
    steps = takewhile(lambda select: not select.args.get("group"), build.relations.steps(build.query))
    for condition in (one for select in steps for one in conditions(select, joins=False)):
        hides = all(_NOT_DELETED.fullmatch(side.sql(comments=False).lower()) for side in operands(condition, exp.Or))
        if hides and not build.only_appends and not names_a_partition(build.key):
            reason = f"`{build.relations.shown(condition)}` hides a soft delete, so the deleted row stays for good."
            yield Finding("DELETED_ROWS_KEPT", reason, "Keep the flag as a column, and filter on it downstream.")
