"""Adds to the reading audit's report how each selected model compares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.incremental_audit.compare.models import compare_model, is_incremental
from partition_gate_dagster.incremental_audit.compare.settings import settings_of
from partition_gate_dagster.incremental_audit.findings import Finding
from partition_gate_dagster.incremental_audit.report import ModelAudit, Report
from partition_gate_dagster.project.dbt import Dbt
from partition_gate_dagster.project.dbt_adapter import open_adapter

_NOT_READ = Finding("NOT_PROVEN", "Its SQL was not judged: it is in a package, or only dbt finds it incremental.")


def with_comparisons(
    report: Report,
    dbt: Dbt,
    select: Sequence[str],
    where: str | None,
    variables: Mapping[str, Any],
    progress: Callable[[str], None],
) -> Report:
    """dbt decides which models there are, so those of packages are compared too."""
    audits = {audit.file: audit for audit in report.models}
    progress("Parsing the project with dbt")
    compared = []
    with open_adapter(dbt, select, variables) as adapter:
        models = []
        for model in sorted(adapter.selected, key=lambda model: (model.name, model.unique_id)):
            file = Path(model.original_file_path)
            audit = audits.get(file.as_posix()) if model.package_name == adapter.graph.metadata.project_name else None
            if audit or is_incremental(model):
                # A mistake in any model's `meta` is reported before the first query is paid for.
                settings_of(model)
                models.append((model, audit or ModelAudit(file.stem, file.as_posix(), [_NOT_READ])))
        if select and not models:
            raise UsageError(f"--select: `{' '.join(select)}` selects no incremental model.")
        for model, audit in models:
            progress(f"Comparing {audit.name}")
            compared.append(replace(audit, comparison=compare_model(adapter, model, where)))
    names = {audit.name for audit in compared}
    return Report(compared, [] if select else [one for one in report.skipped if one.name not in names])
