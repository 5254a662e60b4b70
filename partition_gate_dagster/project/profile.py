"""Reads a dbt project's connection the way dbt does, for commands that must start without dbt."""

import os
import re
from ast import literal_eval
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml
from jinja2 import StrictUndefined, TemplateError
from jinja2.nativetypes import NativeCodeGenerator
from jinja2.sandbox import SandboxedEnvironment

from partition_gate_dagster.errors import UsageError, suggest
from partition_gate_dagster.project.dbt import Target, render_profile_value
from partition_gate_dagster.project.project_yaml import entries, files_in, mapping, meta_of

_ALIASES = {"postgres": {"database": "dbname", "pass": "password"}, "trino": {"catalog": "database"}}
_PASSED_TO_LIBPQ = ("host", "port", "user", "dbname", "password", "sslcert", "sslkey", "sslrootcert")
# libpq refuses 0 or an empty string for these, which to dbt mean "not set".
_PASSED_UNLESS_EMPTY = ("keepalives_idle", "sslmode")
_LEDGER_SUFFIX = "_partition_gate"
MAX_NAME_BYTES = 63


@dataclass(frozen=True)
class TrinoOutput:
    catalog: str
    address: str
    settings: dict[str, Any] = field(repr=False)


@dataclass(frozen=True)
class Profile(Target):
    """A target that the gate can run in. `role`, `parameters` and `address` are those of the ledger's PostgreSQL."""

    schema: str
    role: str | None
    parameters: dict[str, Any] = field(repr=False)
    ledger_target: str
    # Set where the tables are on Trino, and not with the ledger.
    trino: TrinoOutput | None = None

    @property
    def adapter(self) -> str:
        """The `type` of the target that holds the tables."""
        return "trino" if self.trino else "postgres"

    @property
    def ledger_is_apart(self) -> bool:
        """Whether the ledger is in another database than the tables."""
        return self.ledger_target != self.target

    @property
    def ledger_schema(self) -> str:
        """Each target has its own ledger, so that a developer's run cannot mark a batch published for production."""
        return (f"{self.trino.catalog}_{self.schema}".lower() if self.trino else self.schema) + _LEDGER_SUFFIX

    @property
    def secrets(self) -> list[str]:
        on_trino = self.trino.settings if self.trino else {}
        found = [self.parameters.get("password"), on_trino.get("password"), on_trino.get("jwt_token")]
        return [str(secret) for secret in found if secret]

    def require_postgres(self, what: str) -> None:
        if self.trino:
            raise UsageError(f"{what} works on PostgreSQL only, and target `{self.target}` is on Trino.")

    @property
    def address(self) -> str:
        return "{user}@{host}:{port}/{dbname}".format(**self.parameters)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        document = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except (yaml.YAMLError, ValueError, KeyError) as error:  # the last two for a date, number or boolean that is none
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        # The parser's words may quote a value, which in a profile may be the password.
        if path.name == "profiles.yml":
            problem = "look for a wrong indent, or for a value, such as a password, that needs quotes"
        else:
            problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise UsageError(f"{path}{where} is not valid YAML: {problem}.") from None
    if document is not None and not isinstance(document, dict):
        raise UsageError(f"{path} must hold keys and values.")
    return document or {}


class _VariableNotSet(TemplateError):
    pass


def _env_var(var: str, default: object = None) -> object:
    value = os.environ.get(var, default)
    if value is None:
        raise _VariableNotSet(f"the environment variable {var} is not set")
    return value


def _var(name: str, default: object = None) -> object:
    if default is None:
        raise TemplateError(f"var({name!r}) has no default")
    return default


def _literal(value: object) -> object:
    try:
        return literal_eval(str(value))
    except (ValueError, SyntaxError):
        return value


class _Jinja(SandboxedEnvironment):
    """As in dbt, a template that is one expression keeps that expression's type."""

    code_generator_class = NativeCodeGenerator

    @staticmethod
    def concat(parts: Iterable[object]) -> object:  # type: ignore[override]
        listed = list(parts)
        return (
            listed[0] if len(listed) == 1 and not isinstance(listed[0], StrictUndefined) else "".join(map(str, listed))
        )


_jinja = _Jinja(undefined=StrictUndefined)
_jinja.globals.update(env_var=_env_var, var=_var)
_jinja.filters.update(as_number=_literal, as_bool=_literal, as_native=_literal, as_text=str)


def rendered(value: Any, path: Path) -> Any:
    """Evaluate `env_var` and plain Jinja in a value of a project's file."""
    if not isinstance(value, str) or not any(opening in value for opening in ("{{", "{%", "{#")):
        return value
    try:
        return str(_jinja.from_string(value).render())
    except TemplateError as error:
        raise UsageError(f"{path}: {error.message}.") from None
    except (TypeError, ArithmeticError) as error:
        raise UsageError(f"{path}: {error}.") from None


def setting(value: Any) -> Any:
    """Evaluate a value's Jinja. One that needs dbt, or a variable that is not set, stays as written."""
    try:
        return rendered(value, Path())
    except UsageError:
        return value


def _profile_value(key: str, value: Any, where: object) -> Any:
    """Evaluate a value as dbt does. Importing dbt takes seconds, so it is asked only for what plain Jinja cannot do."""
    if isinstance(value, dict):
        return {name: _profile_value(name, inner, where) for name, inner in value.items()}
    if isinstance(value, list):
        return [_profile_value(key, inner, where) for inner in value]
    if not isinstance(value, str):
        return value.isoformat() if isinstance(value, date) else value
    try:
        return _jinja.from_string(value).render()
    except Exception as error:  # an expression can raise anything
        # dbt takes a password that it cannot evaluate as it is written.
        if isinstance(error, _VariableNotSet) and key != "password":
            raise UsageError(f"{where}: {error.message}.") from None
    try:
        return render_profile_value(key, value)
    except UsageError as error:
        cause = "Name it `password`, which dbt then takes as it is written." if key == "pass" else error
        raise UsageError(f"{where}: the Jinja in `{key}` cannot be evaluated. {cause}") from None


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


def find_target(
    project_dir: Path, target: str | None = None, profiles_dir: Path | None = None, name: str | None = None
) -> Target:
    written = read_project_file(project_dir).get("profile")
    name = name or dbt_setting("PROFILE") or _profile_value("profile", written, project_dir / "dbt_project.yml")
    path = profiles_file(project_dir, profiles_dir)
    if not path.is_file():
        raise UsageError(
            f"There is no dbt profile at {path}. Give --profiles-dir, or write one with `partition-gate init`."
        )
    profile = _section(read_yaml(path), name, f"{path} has no profile")
    target = target or dbt_setting("TARGET") or _profile_value("target", profile.get("target", "default"), path)
    return Target(path.parent, name, target)


def _outputs(found: Target) -> dict[str, Any]:
    path = found.directory / "profiles.yml"
    return mapping(_section(read_yaml(path), found.name, f"{path} has no profile"), "outputs")


def read_output(found: Target) -> tuple[dict[str, Any], str]:
    """Return a target's settings with their Jinja evaluated, and the words that tell a user where they are."""
    path = found.directory / "profiles.yml"
    written = _section(_outputs(found), found.target, f"{path}: profile `{found.name}` has no target")
    where = f"{path}, profile `{found.name}`, target `{found.target}`"
    return {key: _profile_value(key, value, where) for key, value in written.items()}, where


def read_profile(
    project_dir: Path, target: str | None = None, profiles_dir: Path | None = None, name: str | None = None
) -> Profile:
    found = find_target(project_dir, target, profiles_dir, name)
    name, target = found.name, found.target

    def output_of(target: str) -> tuple[dict[str, Any], str]:
        output, where = read_output(replace(found, target=target))
        if str(output.get("type")) not in _ALIASES:
            raise UsageError(f"{where}: the gate needs `type: postgres` or `type: trino`, not `{output.get('type')}`.")
        return {_ALIASES[output["type"]].get(key, key): value for key, value in output.items()}, where

    output, where = output_of(target)
    ledger, ledger_where, ledger_target, trino = output, where, target, None
    if output["type"] == "trino":
        trino, ledger_target = _trino_output(output, where), _ledger_target(project_dir, found, where)
        ledger, ledger_where = output_of(ledger_target)
        if ledger["type"] != "postgres":
            raise UsageError(f"{ledger_where} is the `ledger_target`, so it needs `type: postgres`.")
    _require(ledger, ("host", "port", "user", "dbname", "schema"), ledger_where)
    schema, role = str(output["schema"]), ledger.get("role")
    read = Profile(found.directory, name, target, schema, role, _parameters(ledger), ledger_target, trino)
    if len(read.ledger_schema.encode()) > MAX_NAME_BYTES:
        raise UsageError(f"{where}: the schema's name is too long to take the ledger's suffix `{_LEDGER_SUFFIX}`.")
    return read


def _trino_output(output: dict[str, Any], where: str) -> TrinoOutput:
    if find_spec("trino") is None:
        raise UsageError(f"{where} is on Trino. Install Partition Gate with its extra `trino`, which brings dbt-trino.")
    _require(output, ("host", "port", "database", "schema"), where)
    address = f"{output.get('user') or ''}@{output['host']}:{output['port']}/{output['database']}".removeprefix("@")
    return TrinoOutput(str(output["database"]), address, output)


def _ledger_target(project_dir: Path, found: Target, where: str) -> str:
    """Find it in the source YAML, so that the commands which only read the ledger still need no dbt."""
    model_paths = read_project_file(project_dir).get("model-paths") or ["models"]
    folders = [project_dir / str(setting(folder)) for folder in model_paths]
    metas = [
        meta_of(table)
        for folder in folders
        for path in files_in(folder, ".yml", ".yaml")
        for source in entries(read_yaml(path), "sources")
        for table in entries(source, "tables")
    ]
    named = {str(setting(name)) for meta in metas if (name := mapping(meta, "partition_gate").get("ledger_target"))}
    if not any("partition_gate" in meta for meta in metas):
        # Before the first feed is declared, the profile must show which output it is.
        outputs = _outputs(found)
        on_postgres = {str(name) for name in outputs if setting(mapping(outputs, name).get("type")) == "postgres"}
        named = on_postgres & {"ledger"} or on_postgres
        if len(named) > 1:
            raise UsageError(
                f"{where} is on Trino, and the profile has several PostgreSQL outputs. Name the one for the ledger "
                "`ledger`, or declare a feed by hand with its `ledger_target`."
            )
    if not named:
        raise UsageError(
            f"{where} is on Trino, and the ledger needs PostgreSQL. Add a `type: postgres` output to the profile, "
            "and give its name as partition_gate.ledger_target of each feed."
        )
    if len(named) > 1:
        raise UsageError(
            f"A project has one ledger, but its feeds' `ledger_target`s are {' and '.join(sorted(named))}."
        )
    return named.pop()


def _section(sections: object, name: str, complaint: str) -> dict[str, Any]:
    known = {str(key): value for key, value in sections.items()} if isinstance(sections, dict) else {}
    section = known.get(str(name))
    if not isinstance(section, dict):
        others = [key for key, value in known.items() if isinstance(value, dict)]
        raise UsageError(f"{complaint} `{name}`. {suggest(name, others)}")
    return section


def _require(output: dict[str, Any], keys: tuple[str, ...], where: str) -> None:
    if missing := [key for key in keys if output.get(key) is None]:
        raise UsageError(f"{where} lacks {', '.join(missing)}.")
    _refuse_what_would_show_a_password(output, where)


def _refuse_what_would_show_a_password(output: dict[str, Any], where: str) -> None:
    """dbt quotes a value of the wrong type in its error, and libpq a host, user or database that it cannot reach."""
    if not isinstance(output.get("password"), str | None):
        raise UsageError(f"{where}: the password must be text. Put it in quotes, with no `as_number` or `int`.")
    for key in ("host", "port", "user", "dbname", "database"):
        if re.search(r"://|\bpass(word)?\s*[:=]", str(output.get(key))):
            raise UsageError(f"{where}: `{key}` holds a URL or a password. Give each part under its own key.")


def _parameters(output: dict[str, Any]) -> dict[str, Any]:
    parameters = {key: output[key] for key in _PASSED_TO_LIBPQ if output.get(key) is not None}
    parameters |= {key: output[key] for key in _PASSED_UNLESS_EMPTY if output.get(key)}
    parameters["connect_timeout"] = output.get("connect_timeout", 10)
    if search_path := output.get("search_path"):
        parameters["options"] = "-c search_path=" + str(search_path).replace(" ", "\\ ")
    return parameters
