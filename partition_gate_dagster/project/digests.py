"""Everything that decides a feed's verdicts, as digests: the basis of `gate_sql_revision` and of the baseline."""

import hashlib
import json
import re
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any

from partition_gate_dagster.project import dbt_package
from partition_gate_dagster.project.dbt import DbtGraph
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.lineage import ancestors, macros_called
from partition_gate_dagster.project.profile import read_project_file
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.project.row_tests import row_tests
from partition_gate_dagster.version import __version__

_RULES = Path(__file__).parents[1] / "gate" / "rules"
_NOT_THE_USERS = ("dbt", "dbt_postgres", "dbt_trino", "partition_gate")
_TEST_CONFIG = ("severity", "where", "limit", "fail_calc", "warn_if", "error_if")


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def versions(project: Project) -> dict[str, str]:
    adapter = f"dbt-{project.profile.adapter}"
    return {"partition-gate": __version__, **{name: version(name) for name in ("dbt-core", adapter)}}


def rules_of(project: Project, feed: Feed) -> dict[str, dict[str, Any]]:
    graph = project.graph
    settings = feed.settings.as_json() | feed.thresholds | {"loaded_at_field": feed.loaded_at}
    # Where bundles go may differ between deployments of the same approved rules.
    del settings["evidence"]
    package = dbt_package.file_digests(dbt_package.installed_at(project.directory))
    package |= {f"rules/{path.name}": digest(path.read_text()) for path in sorted(_RULES.glob("*.sql"))}
    models = [graph.nodes[name] for name in sorted(ancestors(graph, feed.census.unique_id)) if name in graph.nodes]
    tests = row_tests(graph, feed)
    code = str([[_code(graph, node), _test_arguments(node)] for node in (*models, *tests)])
    settings |= _variables(project, set(re.findall(r"""\bvar\(\W+(\w+)""", code)))
    return {
        "settings": settings,
        "rules": {name: value[:16] for name, value in package.items()},
        "models": {
            node.name: digest([_code(graph, node), node.checksum.checksum * (not node.raw_code)]) for node in models
        },
        "tests": {
            node.name: digest(
                [_code(graph, node), _test_arguments(node), [getattr(node.config, key) for key in _TEST_CONFIG]]
            )
            for node in tests
        },
    }


def gate_sql_revision(project: Project, rules: dict[str, dict[str, Any]]) -> str:
    commit = _git_commit(project.directory)
    return digest([rules, __version__]) + (f"+git.{commit}" if commit else "")


def _variables(project: Project, names: set[str]) -> dict[str, Any]:
    """Return the project's values of these dbt vars, whether they are set for all packages or for one."""
    declared = read_project_file(project.directory).get("vars") or {}
    scopes = {"": declared, **{f"{name}.": scope for name, scope in declared.items() if isinstance(scope, dict)}}
    values = {f"vars.{prefix}{name}": scope[name] for prefix, scope in scopes.items() for name in names & scope.keys()}
    return dict(json.loads(json.dumps(values, default=str)))


def _test_arguments(node: Any) -> object:
    return node.test_metadata.kwargs if hasattr(node, "test_metadata") else None


def _code(graph: DbtGraph, node: Any) -> list[str]:
    """Return a node's code and that of the user's macros which it calls, however indirectly."""
    macros = [graph.macros[name] for name in sorted(macros_called(graph, node))]
    users = [macro.macro_sql for macro in macros if macro.package_name not in _NOT_THE_USERS]
    return [code.replace("\r\n", "\n") for code in (node.raw_code, *users)]


def _git_commit(directory: Path) -> str | None:
    try:
        done = subprocess.run(
            ["git", "rev-parse", "--verify", "--quiet", "HEAD"],
            cwd=directory,
            capture_output=True,
            text=True,
            check=False,
        )
    except OSError:
        return None
    return done.stdout.strip() or None
