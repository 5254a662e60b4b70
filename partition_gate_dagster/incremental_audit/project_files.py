"""A dbt project's models, sources, macros and settings, as its files state them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.project.profile import dbt_setting, profiles_file, read_project_file, read_yaml
from partition_gate_dagster.project.project_yaml import entries, files_in, mapping, meta_of, setting

_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
_MACRO = re.compile(r"\{%[-+]?\s*macro\s+(\w+).*?\{%[-+]?\s*endmacro\s*[-+]?%\}", re.DOTALL)


@dataclass(frozen=True)
class Model:
    name: str
    package: str
    file: str
    code: str
    # From dbt_project.yml and the model's YAML. Its own config() is known only once it is rendered.
    config: dict[str, Any]


@dataclass(frozen=True)
class Source:
    loaded_at_field: str | None = None
    event_time: str | None = None


@dataclass
class ProjectFiles:
    name: str
    adapter: str | None
    models: list[Model] = field(default_factory=list)
    sources: dict[tuple[str, str], Source] = field(default_factory=dict)
    published: set[str] = field(default_factory=set)
    macros: dict[str, dict[str, str]] = field(default_factory=dict)
    variables: dict[str, Any] = field(default_factory=dict)

    def model(self, name: str) -> Model | None:
        return next((model for model in self.models if model.name == name), None)


def read_project(directory: Path, target: str | None = None, profiles_dir: Path | None = None) -> ProjectFiles:
    directory = directory.expanduser().resolve()
    project = read_project_file(directory)
    files = ProjectFiles(str(project.get("name")), _adapter(directory, project, target, profiles_dir))
    variables = mapping(project, "vars")
    files.variables = {**variables, **mapping(variables, files.name)}
    _read_package(files, directory, project, project)
    installed = directory / str(setting(project.get("packages-install-path", "dbt_packages")))
    for path in sorted(installed.glob("*/dbt_project.yml")):
        _read_package(files, path.parent, read_yaml(path), project)
    return files


def normalized(config: dict[str, Any]) -> dict[str, Any]:
    """Give a config's keys one spelling. Hooks add up across levels, so each is kept under its own text."""
    keys = {str(key).lstrip("+ ").replace("-", "_"): value for key, value in config.items()}
    return {f"{key} {value}" if key in ("pre_hook", "post_hook") else key: value for key, value in keys.items()}


def _read_package(files: ProjectFiles, directory: Path, project: dict[str, Any], root: dict[str, Any]) -> None:
    package = str(project.get("name"))
    files.macros[package] = {
        macro[1]: macro[0]
        for _, path in _files(directory, project, "macro", ".sql")
        for macro in _MACRO.finditer(_COMMENT.sub("", _text(path)))
    }
    described: dict[str, dict[str, Any]] = {}
    for folder, path in _files(directory, project, "model", ".yml", ".yaml"):
        document = read_yaml(path)
        for entry in entries(document, "models"):
            described |= _configs_of(entry)
        for source in entries(document, "sources"):
            _read_source(files, source, mapping(project, "sources"), [package, *path.relative_to(folder).parts[:-1]])
    for folder, path in _files(directory, project, "model", ".sql", ".py"):
        place = [package, *path.relative_to(folder).parts[:-1], path.stem]
        config = _inherited(mapping(project, "models"), place) | _inherited(mapping(root, "models"), place)
        config = {key: setting(value) for key, value in (config | described.get(path.stem, {})).items()}
        file = path.relative_to(directory) if path.is_relative_to(directory) else path
        files.models.append(Model(path.stem, package, file.as_posix(), _text(path), config))


def _configs_of(entry: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Return a model's YAML config by file name, of which a versioned model has several."""
    config = normalized(mapping(entry, "config"))
    configs = {str(entry["name"]): config}
    for version in entry.get("versions") or ():
        if isinstance(version, dict):
            stem = str(version.get("defined_in") or f"{entry['name']}_v{version.get('v')}")
            configs[stem] = config | normalized(mapping(version, "config"))
    return configs


def _read_source(files: ProjectFiles, source: dict[str, Any], tree: dict[str, Any], place: list[str]) -> None:
    for table in entries(source, "tables"):
        names = str(setting(source["name"])), str(setting(table["name"]))
        said = _inherited(tree, [*place, *names]) | source | mapping(source, "config")
        said |= table | mapping(table, "config")
        load_time, event_time = (setting(said.get(key)) for key in ("loaded_at_field", "event_time"))
        files.sources[names] = Source(load_time and str(load_time), event_time and str(event_time))
        if "partition_gate" in (meta := meta_of(table)):
            files.published.add(setting(mapping(meta, "partition_gate").get("publish_as", f"published_{names[1]}")))


def _inherited(tree: dict[str, Any], place: list[str]) -> dict[str, Any]:
    """Collect what dbt_project.yml sets along a path of folders; the deepest wins."""
    own = {key: value for key, value in tree.items() if str(key).startswith("+") or not isinstance(value, dict)}
    return normalized(own) | (_inherited(mapping(tree, place[0]), place[1:]) if place else {})


def _files(directory: Path, project: dict[str, Any], kind: str, *suffixes: str) -> Iterator[tuple[Path, Path]]:
    for name in project.get(f"{kind}-paths") or [f"{kind}s"]:
        folder = directory / str(setting(name))
        yield from ((folder, path) for path in files_in(folder, *suffixes))


def _adapter(directory: Path, project: dict[str, Any], target: str | None, profiles_dir: Path | None) -> str | None:
    """Read only the profile's `type`, so that its credentials need not be set."""
    with suppress(UsageError):
        name = dbt_setting("PROFILE") or setting(project.get("profile"))
        profile = mapping(read_yaml(profiles_file(directory, profiles_dir)), name)
        outputs = mapping(profile, "outputs")
        target = target or dbt_setting("TARGET") or setting(profile.get("target"))
        output = mapping(outputs, target if target in outputs else next(iter(outputs), ""))
        return str(setting(output["type"])) if "type" in output else None
    return None


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
