"""Finds a project's incremental models. Each is `unsafe` by a known fault, `safe` by its shape, or `unknown`."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from partition_gate_dagster.incremental_audit.dbt_artifacts import add_artifacts
from partition_gate_dagster.incremental_audit.filter_faults import filter_faults
from partition_gate_dagster.incremental_audit.findings import Finding, NotProven
from partition_gate_dagster.incremental_audit.incremental_build import Build
from partition_gate_dagster.incremental_audit.jinja_stubs import QUERY_RESULT, THIS
from partition_gate_dagster.incremental_audit.project_files import Model, read_project
from partition_gate_dagster.incremental_audit.relations import Relations
from partition_gate_dagster.incremental_audit.rendering import Rendering, renderings
from partition_gate_dagster.incremental_audit.report import ModelAudit, Report, Skipped, with_acceptances
from partition_gate_dagster.incremental_audit.safe_shapes import safe_shape
from partition_gate_dagster.incremental_audit.sql_tree import dialects_for
from partition_gate_dagster.incremental_audit.write_faults import write_faults
from partition_gate_dagster.project.project_yaml import mapping

_PROGRESS_EVERY = 100
_REBUILT_WHOLE = ("view", "table", "ephemeral", "materialized_view", "dynamic_table")
_ON_TARGET = re.compile(r"target\.name[\w.]* == (\w+)|(\w+) in target\.name")
# A model that is built whole here may be incremental on another target, or with other variables.
_INCREMENTAL_ELSEWHERE = re.compile(r"""['"]incremental['"]|is_incremental|materialized\s*=\s*(?![\s'"])""")
# For Jinja that fails before it reaches its config().
_DISABLED = re.compile(r"""\{\{-?\s*config\s*\((?:(?!\}\}).)*\benabled\s*=\s*[Ff]alse\s*[,)]""", re.DOTALL)


def audit_project(
    directory: Path,
    dialect: str | None = None,
    target: str | None = None,
    profiles_dir: Path | None = None,
    *,
    manifest: Path | None = None,
    variables: Mapping[str, Any] | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Report:
    progress("Reading the project")
    files = read_project(directory, target, profiles_dir)
    files.variables |= variables or {}
    if manifest:
        progress(add_artifacts(files, manifest))
    relations, report = Relations(files, dialects_for(dialect, files.adapter)), Report()
    for done, model in enumerate(sorted(files.models, key=lambda model: model.name)):
        if done and not done % _PROGRESS_EVERY:
            progress(f"Read {done:,} of {len(files.models):,} models")
        if isinstance(outcome := _audit_model(relations, model), ModelAudit):
            report.models.append(outcome)
        elif outcome:
            report.skipped.append(Skipped(model.name, model.file, outcome))
    return report


def _audit_model(relations: Relations, model: Model) -> ModelAudit | str | None:
    """Return the reason for skipping a model that may be incremental, and None for one that is not."""
    incremental = [rendering for rendering in renderings(relations.files, model) if _is_incremental(model, rendering)]
    if not incremental:
        if _INCREMENTAL_ELSEWHERE.search(model.code):
            return "It is not incremental with this target and these variables, but may be with others."
        return None
    if model.package != relations.files.name:
        return f"It belongs to the package {model.package}."
    enabled = [rendering for rendering in incremental if str(rendering.config.get("enabled")).lower() != "false"]
    if not enabled or (enabled[0].failure and _DISABLED.search(model.code)):
        return "It is disabled."
    findings = _judge_compiled(relations, model) or _judge_branches(relations, model, enabled)
    distinct = sorted({one.code: one for one in reversed(findings)}.values(), key=lambda one: one.rank)
    meta = mapping(enabled[0].config, "meta")
    return ModelAudit(model.name, model.file, with_acceptances(distinct, meta, model.file))


def _is_incremental(model: Model, rendering: Rendering) -> bool:
    materialized = str(rendering.config.get("materialized", "view"))
    if rendering.failure and rendering.config == model.config and "incremental" in model.code and not model.compiled:
        # It failed before reaching its config().
        return True
    is_named_so = re.search(r"incremental|insert_by|\{[{%]|__", materialized)
    return materialized not in _REBUILT_WHOLE and bool(is_named_so or rendering.full != rendering.incremental)


def _judge_compiled(relations: Relations, model: Model) -> list[Finding]:
    """Judge dbt's own SQL, unless it may be that of a full build, in which no incremental filter shows."""
    if not model.compiled:
        return []
    findings = _judge(relations, model, Rendering(model.config, model.compiled, model.compiled))
    shows_filter = THIS in model.compiled or any(finding.code == "NOT_LOAD_TIME" for finding in findings)
    return findings if shows_filter or not relations.files.depends_on_the_run(model) else []


def _judge_branches(relations: Relations, model: Model, branches: list[Rendering]) -> list[Finding]:
    """Judge each way through the model's Jinja. Where they disagree, only a faulty watermark is a fault."""
    branches = [branch for branch in branches if _is_production(branch)] or branches
    judged = [_judge(relations, model, branch) for branch in branches]
    for branch, findings in zip(branches, judged, strict=True):
        if THIS in branch.incremental and any(finding.is_major for finding in findings):
            return findings
    worst = [min(findings, key=lambda finding: finding.rank) for findings in judged]
    if len({finding.verdict for finding in worst}) == 1:
        return [finding for findings in judged for finding in findings]
    questions = ", ".join(dict.fromkeys(question for branch in branches for question in branch.answers))
    example = min(worst, key=lambda finding: finding.rank)
    return [NotProven(f"Its SQL depends on {questions}. In one case: {example.reason}").finding]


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


def _judge(relations: Relations, model: Model, rendering: Rendering) -> list[Finding]:
    findings = []
    try:
        if rendering.failure:
            raise rendering.failure
        build = Build(relations, model, rendering)
        findings += filter_faults(build) + write_faults(build)
        if asked := [question for question in rendering.answers if QUERY_RESULT in question]:
            # The Jinja tests what it fetched, and so may provide for an empty model.
            findings = [finding for finding in findings if not finding.is_minor]
            findings = findings or [NotProven(f"Its Jinja branches on {asked[0].partition('.')[0]}.").finding]
        if any(finding.is_major for finding in findings):
            return [finding for finding in findings if finding.verdict == "unsafe"]
        if all(finding.is_minor for finding in findings):
            findings.append(safe_shape(build))
    except NotProven as doubt:
        findings.append(doubt.finding)
    except RecursionError:
        findings.append(NotProven("It is nested too deeply, or its models refer to each other in a circle.").finding)
    return findings
