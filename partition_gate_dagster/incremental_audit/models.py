"""Finds a project's incremental models, and gives each its verdict."""

import re
from pathlib import Path
from typing import Any

from sqlglot import exp

from partition_gate_dagster.incremental_audit.conditions import Conditions
from partition_gate_dagster.incremental_audit.filters import READS_EVERYTHING, judge_filters
from partition_gate_dagster.incremental_audit.hooks import hook_objection
from partition_gate_dagster.incremental_audit.joins import with_joins_as_conditions
from partition_gate_dagster.incremental_audit.lineage import Lineage
from partition_gate_dagster.incremental_audit.project_files import Model, Source, read_project
from partition_gate_dagster.incremental_audit.queries import Node, dialects_for, parse
from partition_gate_dagster.incremental_audit.rendering import Renderer, Rendering
from partition_gate_dagster.incremental_audit.stand_ins import CLOCK, WHOLE_PARTITIONS
from partition_gate_dagster.incremental_audit.strategies import Strategy
from partition_gate_dagster.incremental_audit.verdicts import Judgement, ModelAudit, NotUnderstood, unknown, worst

_REBUILT_WHOLE = ("view", "table", "ephemeral", "materialized_view", "dynamic_table")
_SWITCH = re.compile(r"\{%[^%]*\b(is_incremental|var|env_var)\s*\(|[=<>]\s*'?\{\{[^}]*\b(var|env_var)\s*\(")
_ON_TARGET = re.compile(r"target\.name[\w.]* == (\w+)|(\w+) in target\.name")


def audit_project(
    directory: Path, dialect: str | None = None, target: str | None = None, profiles_dir: Path | None = None
) -> list[ModelAudit]:
    """Judge the project's own incremental models. Those of its packages are read only to follow a column."""
    files = read_project(directory, target, profiles_dir)
    renderer = Renderer(files)
    lineage = Lineage(renderer, dialects_for(dialect, files.adapter))
    audits = []
    for model in files.models:
        if model.package == files.name and (judgement := _judge_model(renderer, lineage, model)):
            audits.append(ModelAudit(model.name, judgement.verdict, judgement.reason, model.file, judgement.fix))
    return sorted(audits, key=lambda audit: audit.name)


def _judge_model(renderer: Renderer, lineage: Lineage, model: Model) -> Judgement | None:
    try:
        if model.file.endswith(".py"):
            raise NotUnderstood("It is a Python model.")
        renderings = [found for found in renderer.renderings(model) if _is_incremental(found.config, found)]
    except NotUnderstood as error:
        stated = re.search(r"""materialized['"]?\s*[=:]\s*['"](\w+)['"]""", model.code)
        config = {**model.config, **({"materialized": stated[1]} if stated else {})}
        return unknown(str(error)) if _is_incremental(config) or (not stated and "incremental" in model.code) else None
    judged = [_judge_rendering(renderer, lineage, rendering) for rendering in renderings]
    if not judged:
        return None
    if bad := next((judgement for judgement in judged if judgement.in_any_branch), None):
        return bad
    judged = [one for one, rendering in zip(judged, renderings, strict=True) if _is_production(rendering)] or judged
    if all(judgement is READS_EVERYTHING for judgement in judged) and _may_switch(renderer, model):
        return unknown("It has no filter with the variables' defaults, but its Jinja may add one in a real run.")
    bad = worst(judged)
    if len({judgement.verdict for judgement in judged}) == 1:
        return bad
    questions = ", ".join(dict.fromkeys(question for rendering in renderings for question in rendering.answers))
    return Judgement("unknown", f"Its filter depends on {questions}. In one case: {bad.reason}", bad.fix)


def _may_switch(renderer: Renderer, model: Model) -> bool:
    """Whether the model, or a macro that it calls, branches on the kind of run or depends on a variable."""
    called = set(re.findall(r"(\w+)\s*\(", model.code))
    macros = [package[name] for package in renderer.files.macros.values() for name in called & package.keys()]
    return any(_SWITCH.search(code) for code in (model.code, *macros))


def _is_production(rendering: Rendering) -> bool:
    """A branch for a developer's target loses nothing that anyone reads."""
    targets = {
        (found[1] or found[2]).lower(): answer
        for question, answer in rendering.answers.items()
        if (found := _ON_TARGET.match(question))
    }
    if any(targets.get(name) for name in ("dev", "development", "local", "ci", "test")):
        return False
    return any(targets.values()) or not targets.keys() & {"prod", "production"}


def _is_incremental(config: dict[str, Any], rendering: Rendering | None = None) -> bool:
    materialized = str(config.get("materialized", "view"))
    if str(config.get("enabled")).lower() == "false" or materialized in _REBUILT_WHOLE:
        return False
    differs = rendering is not None and rendering.full != rendering.incremental
    return differs or bool(re.search(r"incremental|insert_by|\{\{|__", materialized))


def _judge_rendering(renderer: Renderer, lineage: Lineage, rendering: Rendering) -> Judgement:
    config = rendering.config
    strategy = Strategy(config)
    try:
        incremental, full = (
            with_joins_as_conditions(parse(sql, lineage.dialects)) for sql in (rendering.incremental, rendering.full)
        )
        judgement = judge_filters(lineage, full, incremental, strategy)
        if strategy.name == "microbatch" and judgement.verdict != "unsafe":
            return worst([_microbatch(renderer, lineage, full), judgement])
    except NotUnderstood as error:
        return unknown(str(error))
    except RecursionError:
        return unknown("It is nested too deeply to follow, or its models refer to each other in a circle.")
    if judgement.verdict != "safe":
        return judgement
    if config["materialized"] != "incremental":
        return unknown(f"What the materialization `{config['materialized']}` does with its rows is not known.")
    everything, by_partition = judgement is READS_EVERYTHING, WHOLE_PARTITIONS in rendering.incremental
    return hook_objection(renderer.files, config, reads_everything=everything, by_partition=by_partition) or judgement


def _microbatch(renderer: Renderer, lineage: Lineage, query: Node) -> Judgement:
    """dbt puts a fixed window on each input that has an `event_time`, so that is judged as if it were written out."""
    judgements = []
    for table in query.find_all(exp.Table):
        source, name = renderer.relations.get(table.name.lower(), (None, ""))
        if source is not None:
            event_time = renderer.files.sources.get((source, name), Source()).event_time
        elif model := renderer.files.model(name):
            event_time = next(renderer.renderings(model)).config.get("event_time")
        else:
            continue
        if event_time:
            window = parse(f"select 1 from {table.name} where {event_time} >= {CLOCK} - 1", lineage.dialects)
            judgements.append(Conditions(lineage, query, []).judge(window.args["where"].this))
    if found := [judgement for judgement in judgements if judgement]:
        bad = worst(found)
        return Judgement(bad.verdict, f"It is a microbatch model. {bad.reason}", bad.fix)
    return unknown("It is a microbatch model, and none of its inputs has an `event_time` to say what a batch reads.")
