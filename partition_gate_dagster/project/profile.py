"""Reads a dbt project's connection the way dbt does, for commands that must start without dbt."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from partition_gate_dagster.errors import UsageError, suggest

_PASSED_TO_LIBPQ = ("host", "port", "user", "keepalives_idle", "sslmode", "sslcert", "sslkey", "sslrootcert")
_LEDGER_SUFFIX = "_partition_gate"
MAX_NAME_BYTES = 63


@dataclass(frozen=True)
class Profile:
    """One target of a dbt profile."""

    directory: Path
    name: str
    target: str
    schema: str
    role: str | None
    parameters: dict[str, Any] = field(repr=False)

    @property
    def ledger_schema(self) -> str:
        """Each target has its own ledger, so that a developer's run cannot mark a batch published for production."""
        return self.schema + _LEDGER_SUFFIX

    @property
    def address(self) -> str:
        return "{user}@{host}:{port}/{dbname}".format(**self.parameters)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        document = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        # The parser's own message quotes the line, which in a profile may be the password.
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        raise UsageError(f"{path}{where} is not valid YAML: {getattr(error, 'problem', 'unreadable text')}.") from None
    if document is not None and not isinstance(document, dict):
        raise UsageError(f"{path} must hold keys and values.")
    return document or {}


def _env_var(var: str, default: object = None) -> object:
    value = os.environ.get(var, default)
    if value is None:
        raise TemplateError(f"the environment variable {var} is not set")
    return value


def _var(name: str, default: object = None) -> object:
    if default is None:
        raise TemplateError(f"var({name!r}) has no default")
    return default


_jinja = SandboxedEnvironment(undefined=StrictUndefined)
_jinja.globals.update(env_var=_env_var, var=_var)
_jinja.filters.update(dict.fromkeys(("as_number", "as_bool", "as_text", "as_native"), lambda value: value))


def rendered(value: Any, path: Path) -> Any:
    """Evaluate the Jinja that dbt allows in a project's and a profile's values."""
    if not isinstance(value, str) or not any(opening in value for opening in ("{{", "{%", "{#")):
        return value
    try:
        return _jinja.from_string(value).render()
    except TemplateError as error:
        raise UsageError(f"{path}: {error.message}.") from None
    except (TypeError, ArithmeticError) as error:
        raise UsageError(f"{path}: {error}.") from None


def dbt_setting(name: str) -> str | None:
    return os.environ.get(f"DBT_ENGINE_{name}") or os.environ.get(f"DBT_{name}")


def read_project_file(project_dir: Path) -> dict[str, Any]:
    path = project_dir / "dbt_project.yml"
    if not path.is_file():
        raise UsageError(
            f"{project_dir} is not a dbt project: it has no dbt_project.yml. "
            "Name the project with --project DIR, or make one with `partition-gate init DIR`."
        )
    return read_yaml(path)


def profiles_file(project_dir: Path, profiles_dir: Path | None = None) -> Path:
    """Return where dbt looks for profiles when it is run in the project. The file may not exist."""
    if named := profiles_dir or dbt_setting("PROFILES_DIR"):
        return Path(named).expanduser().resolve() / "profiles.yml"
    beside = project_dir / "profiles.yml"
    return beside if beside.exists() else Path.home() / ".dbt" / "profiles.yml"


def read_profile(project_dir: Path, target: str | None = None, profiles_dir: Path | None = None) -> Profile:
    project_file = read_project_file(project_dir)
    name = dbt_setting("PROFILE") or rendered(project_file.get("profile"), project_dir / "dbt_project.yml")
    path = profiles_file(project_dir, profiles_dir)
    if not path.is_file():
        raise UsageError(
            f"There is no dbt profile at {path}. Set DBT_PROFILES_DIR, or write one with `partition-gate init`."
        )
    profile = _section(read_yaml(path), name, f"{path} has no profile")
    target = target or dbt_setting("TARGET") or rendered(profile.get("target", "default"), path)
    written = _section(profile.get("outputs") or {}, target, f"{path}: profile `{name}` has no target")
    output = {key: rendered(value, path) for key, value in written.items()}
    where = f"{path}, profile `{name}`, target `{target}`"
    if output.get("type") != "postgres":
        raise UsageError(f"{where}: the gate needs `type: postgres`, not `{output.get('type')}`.")
    output.setdefault("dbname", output.get("database"))
    if missing := [key for key in ("host", "port", "user", "dbname", "schema") if output.get(key) is None]:
        raise UsageError(f"{where} lacks {', '.join(missing)}.")
    if len(f"{output['schema']}{_LEDGER_SUFFIX}".encode()) > MAX_NAME_BYTES:
        raise UsageError(f"{where}: the schema's name is too long to take the ledger's suffix `{_LEDGER_SUFFIX}`.")
    return Profile(path.parent, name, target, str(output["schema"]), output.get("role"), _parameters(output))


def _section(sections: dict[str, Any], name: str, complaint: str) -> dict[str, Any]:
    section = sections.get(name)
    if not isinstance(section, dict):
        raise UsageError(f"{complaint} `{name}`. {suggest(name, map(str, sections))}")
    return section


def _parameters(output: dict[str, Any]) -> dict[str, Any]:
    parameters = {key: output[key] for key in _PASSED_TO_LIBPQ if output.get(key) is not None}
    parameters["dbname"] = output["dbname"]
    parameters["password"] = output.get("password", output.get("pass"))
    parameters["connect_timeout"] = output.get("connect_timeout", 10)
    if search_path := output.get("search_path"):
        parameters["options"] = "-c search_path=" + search_path.replace(" ", "\\ ")
    return parameters
