"""The approved versions, rules and settings of a feed, kept in a file that is committed with the project."""

import json
from pathlib import Path
from typing import Any

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.project.digests import rules_of, versions
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project

_FORMAT_VERSION = 1
_SECTIONS = {"versions": "version of", "settings": "setting", "rules": "rule file", "models": "model", "tests": "test"}


def baseline_path(project: Project, feed: Feed) -> Path:
    return project.directory / "baselines" / f"{feed.name}.json"


def approve(project: Project, feed: Feed) -> Path:
    path = baseline_path(project, feed)
    baseline = {"format_version": _FORMAT_VERSION, "versions": versions(project), **rules_of(project, feed)}
    try:
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(baseline, indent=2, sort_keys=True) + "\n")
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None
    return path


def departures(project: Project, feed: Feed, rules: dict[str, dict[str, Any]]) -> list[str]:
    """Name each way in which the project differs from the feed's baseline, if it has one."""
    path = baseline_path(project, feed)
    if not path.exists():
        return []
    name = path.relative_to(project.directory)
    try:
        baseline = json.loads(path.read_bytes())
        approved = {section: dict(baseline[section]) for section in _SECTIONS}
    except (OSError, ValueError, KeyError, TypeError):
        return [f"The baseline {name} cannot be read. Restore it, or write it again with `partition-gate approve`."]
    present = {"versions": versions(project), **rules}
    differences = [
        f"{noun} {key} {_change(section, approved[section], present[section], key)}"
        for section, noun in _SECTIONS.items()
        for key in sorted(approved[section].keys() | present[section].keys())
        if approved[section].get(key) != present[section].get(key)
    ]
    if not differences:
        return []
    return [
        f"This is not what {name} approved: {'; '.join(differences)}. "
        "Go back to the approved code, or review the change and run `partition-gate approve`."
    ]


def _change(section: str, approved: dict[str, Any], present: dict[str, Any], key: str) -> str:
    if section in ("versions", "settings"):
        return f"is {json.dumps(present.get(key))}, not {json.dumps(approved.get(key))}"
    return "is new" if key not in approved else "is gone or disabled" if key not in present else "has changed"
