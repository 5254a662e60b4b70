"""A dbt project's models, sources, macros and settings, as its files state them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.incremental_audit.findings import META_KEY
from partition_gate_dagster.project.profile import dbt_setting, profiles_file, read_project_file, read_yaml, setting
from partition_gate_dagster.project.project_yaml import entries, files_in, mapping, meta_of

LOAD_WORDS = re.compile(r"(^|_)(load|sync|ingest|etl_|elt_|extracted|insert|imported|landed|_?partition(time|date))")
_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
_MACRO = re.compile(r"\{%[-+]?\s*macro\s+(\w+).*?\{%[-+]?\s*endmacro\s*[-+]?%\}", re.DOTALL)
_DEPENDS_ON_THE_RUN = re.compile(
    r"\b(is_incremental|should_full_refresh|newly_loaded|run_query|statement|get_single_value|(load|get)_relation)\s*\("
    r"|(\{%[^%]*|([=<>]|between|date|timestamp)\s*'?\{\{[^}]*)\b(var\s*\(|env_var\s*\(|run_started_at|modules\.)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Model:
    name: str
    package: str
    file: str
    code: str
    # From dbt_project.yml and the model's YAML. Its own config() is known only once it is rendered.
    config: dict[str, Any]
    # From dbt's manifest, with placeholders for relations.
    compiled: str | None = None


@dataclass(frozen=True)
class Source:
    """What a source's YAML says. Columns are in lower case, and empty where it names none."""

    identifier: str = ""
    event_time: str = ""
    load_time: str = ""
    # The columns that have a `unique` test.
    unique: tuple[str, ...] = ()


@dataclass
class ProjectFiles:
    name: str
    adapter: str | None
    models: list[Model] = field(default_factory=list)
    sources: dict[tuple[str, str], Source] = field(default_factory=dict)
    published: set[str] = field(default_factory=set)
    macros: dict[str, dict[str, str]] = field(default_factory=dict)
    variables: dict[str, Any] = field(default_factory=dict)
    # What each placeholder in the SQL stands for: (source, table), or (None, model). And its columns, if dbt knows.
    relations: dict[str, tuple[str | None, str]] = field(default_factory=dict)
    columns: dict[str, Any] = field(default_factory=dict)
    _placeholders: dict[tuple[str | None, str], str] = field(default_factory=dict)

    def placeholder(self, source: str | None, name: str) -> str:
        placeholder = self._placeholders.setdefault((source, name), f"__relation_{len(self._placeholders)}__")
        self.relations[placeholder] = (source, name)
        return placeholder

    @cached_property
    def by_name(self) -> dict[str, Model]:
        """The project's own model wins over a package's."""
        return {model.name: model for model in reversed(self.models)}

    def with_macros(self, code: str) -> str:
        """Add the text of every macro that `code` can reach, in each adapter's version."""
        texts, seen = [code], set[str]()
        for text in texts:
            called = set(re.findall(r"\b(\w+)\s*\(", text)) - seen
            seen |= called
            texts += [macro for name in called for macro in self._versions.get(name.split("__")[-1], ())]
        return " ".join(texts)

    def depends_on_the_run(self, model: Model) -> bool:
        """Whether a model's SQL can differ with the kind of run, its variables, the date or the warehouse's rows."""
        return bool(_DEPENDS_ON_THE_RUN.search(self.with_macros(_COMMENT.sub("", model.code))))

    @cached_property
    def _versions(self) -> dict[str, list[str]]:
        versions: dict[str, list[str]] = {}
        for package in self.macros.keys() - {"dbt_utils", "partition_gate"}:
            for name, macro in self.macros[package].items():
                versions.setdefault(name.split("__")[-1], []).append(macro)
        return versions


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


def configured(*levels: dict[str, Any]) -> dict[str, Any]:
    """Combine configs as dbt does: the last wins, but `meta` is merged and hooks add up, each under its own text."""
    config: dict[str, Any] = {"meta": {}}
    for key, value in (item for level in levels for item in level.items()):
        if (name := str(key).lstrip("+ ").replace("-", "_")) == "meta":
            config[name] = config[name] | (value if isinstance(value, dict) else {})
        elif name in ("pre_hook", "post_hook"):
            config[f"{name} {value}"] = value
        else:
            config[key if " " in name else name] = value
    return config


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
        inherited = (_inherited(mapping(owner, "models"), place) for owner in (project, root))
        config = configured(*inherited, described.get(path.stem, {}))
        config = {key: value if "_hook" in key else setting(value) for key, value in config.items()}
        file = path.relative_to(directory) if path.is_relative_to(directory) else path
        files.models.append(Model(path.stem, package, file.as_posix(), _text(path), config))


def _configs_of(entry: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Return a model's YAML config by file name, of which a versioned model has several."""
    config = configured({"meta": entry.get("meta")}, mapping(entry, "config"))
    configs = {str(entry["name"]): config}
    for version in entry.get("versions") or ():
        if isinstance(version, dict):
            stem = str(version.get("defined_in") or f"{entry['name']}_v{version.get('v')}")
            configs[stem] = configured(config, mapping(version, "config"))
    return configs


def _read_source(files: ProjectFiles, source: dict[str, Any], tree: dict[str, Any], place: list[str]) -> None:
    for table in entries(source, "tables"):
        names = str(setting(source["name"])), str(setting(table["name"]))
        said = _inherited(tree, [*place, *names]) | source | mapping(source, "config")
        said |= table | mapping(table, "config")
        meta = _inherited(tree, [*place, *names])["meta"] | meta_of(source) | meta_of(table)
        load_time = declared_load_time(meta, said.get("loaded_at_field"))
        stated = (table.get("identifier") or names[1], said.get("event_time") or "", load_time)
        identifier, event_time, load_time = (str(setting(value)).lower() for value in stated)
        unique = tuple(str(column["name"]).lower() for column in entries(table, "columns") if _is_unique(column))
        files.sources[names] = Source(identifier, event_time, load_time, unique)
        if "partition_gate" in meta_of(table):
            files.published.add(setting(mapping(meta, "partition_gate").get("publish_as", f"published_{names[1]}")))


def declared_load_time(meta: dict[str, Any], loaded_at_field: object) -> str:
    """Many projects measure freshness by the event's time, so a source's `loaded_at_field` needs a fitting name too."""
    named = filter(LOAD_WORDS.search, re.findall(r"\w+", str(setting(loaded_at_field)).lower()))
    return str(setting(mapping(meta, META_KEY).get("load_time") or next(named, ""))).lower()


def _is_unique(column: dict[str, Any]) -> bool:
    tests = column.get("data_tests") or column.get("tests") or []
    return any("unique" in (test if isinstance(test, dict) else [test]) for test in tests)


def _inherited(tree: dict[str, Any], place: list[str]) -> dict[str, Any]:
    """Collect what dbt_project.yml sets along a path of folders; the deepest wins."""
    own = {key: tree[key] for key in tree if re.match(r"\+|meta$", str(key)) or not isinstance(tree[key], dict)}
    return configured(own, _inherited(mapping(tree, place[0]), place[1:]) if place else {})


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
