"""What a model's `meta` says about comparing it."""

from dataclasses import dataclass, field, fields
from typing import Any

from partition_gate_dagster.errors import UsageError, suggest
from partition_gate_dagster.incremental_audit.findings import META_KEY
from partition_gate_dagster.project.project_yaml import mapping


@dataclass(frozen=True)
class CompareSettings:
    # These two hold the reason.
    skip: str | None = None
    keeps_history: str | None = None
    where: str | None = None
    load_time: str | None = None
    ignore_columns: list[str] = field(default_factory=list)


def settings_of(model: Any) -> CompareSettings:
    stated = mapping(model.config.meta, META_KEY).get("compare", {})
    place, known = f"{model.original_file_path}, meta.{META_KEY}.compare", [one.name for one in fields(CompareSettings)]
    if not isinstance(stated, dict):
        raise UsageError(f"{place} must hold keys and values, such as `skip: the reason`.")
    for name, value in stated.items():
        if name not in known:
            raise UsageError(f"{place} has no setting `{name}`. {suggest(name, known)}")
        if name == "ignore_columns":
            if not isinstance(value, list) or not all(isinstance(column, str) for column in value):
                raise UsageError(f"{place}.{name} must be a list of columns.")
        elif not isinstance(value, str) or not value.strip():
            meaning = ", which gives the reason" if name in ("skip", "keeps_history") else ""
            raise UsageError(f"{place}.{name} must be text{meaning}.")
    return CompareSettings(**stated)
