"""A dbt project as its files state it. dbt cannot parse a project that `init` has yet to complete."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.project.profile import read_yaml, rendered, setting
from partition_gate_dagster.project.project_yaml import entries, files_in, mapping, meta_of
from partition_gate_dagster.project.settings import Settings, parse_settings, refuse_block_on_source


@dataclass(frozen=True)
class SourceTable:
    source: str
    name: str
    schema: str
    identifier: str
    file: Path
    # Its `loaded_at_field`, if it or its source has one.
    loaded_at: str | None
    # Set where the table is a feed.
    settings: Settings | None


@dataclass(frozen=True)
class Declaration(SourceTable):
    settings: Settings


class Layout:
    def __init__(self, directory: Path) -> None:
        self.directory = directory.expanduser().resolve()
        self.project_file = self.directory / "dbt_project.yml"
        self.project = read_yaml(self.project_file) if self.project_file.exists() else {}
        self.model_paths = self._paths("model-paths", "models")
        self.seed_paths = self._paths("seed-paths", "seeds")

    def name_of(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.directory)).as_posix()

    @cached_property
    def model_files(self) -> list[Path]:
        return _files(self.model_paths, ".sql", ".yml", ".yaml")

    @cached_property
    def seed_files(self) -> list[Path]:
        return _files(self.seed_paths, ".csv")

    @cached_property
    def buildable(self) -> set[str]:
        """The names of the models and seeds."""
        return {path.stem for path in _files([*self.model_paths, *self.seed_paths], ".sql", ".csv")}

    @cached_property
    def tables(self) -> list[SourceTable]:
        return [
            _source_table(source, table, path)
            for path in self.model_files
            if path.suffix != ".sql"
            for source in entries(read_yaml(path), "sources")
            for table in entries(source, "tables")
        ]

    @property
    def feeds(self) -> list[Declaration]:
        return [table for table in self.tables if isinstance(table, Declaration)]

    def sources_over(self, feed: Declaration) -> list[SourceTable]:
        """Return each source table that stands for the feed's landing table, the feed included."""
        return [table for table in self.tables if (table.schema, table.identifier) == (feed.schema, feed.identifier)]

    def direct_readers(self, feed: Declaration) -> list[str]:
        """Name the models and snapshots that read the feed's landing table, and so see rows that were never judged."""
        same = self.sources_over(feed)
        ways = [rf'(?<![\w.])(?:"?\w+"?\.)?"?{re.escape(feed.schema)}"?\."?{re.escape(feed.identifier)}(?!\w)']
        ways += [rf"""source\(\s*["']{re.escape(one.source)}["']\s*,\s*["']{re.escape(one.name)}["']""" for one in same]
        reads = re.compile("|".join(ways), re.IGNORECASE)
        readers = []
        for path in _files([*self.model_paths, *self._paths("snapshot-paths", "snapshots")], ".sql"):
            code = re.sub(r"\{#.*?#\}|/\*.*?\*/|--[^\n]*", "", path.read_text(errors="replace"), flags=re.DOTALL)
            if reads.search(code) and not re.search(r"partition_gate\.(census|published)\(", code):
                readers.append(self.name_of(path))
        return readers

    def _paths(self, key: str, default: str) -> list[Path]:
        paths = self.project.get(key) or [default]
        if not isinstance(paths, list):
            raise UsageError(f"{self.project_file}: `{key}` must be a list of folders.")
        return [self.directory / str(rendered(path, self.project_file)) for path in paths]


def _files(folders: list[Path], *suffixes: str) -> list[Path]:
    return sorted(path for folder in folders for path in files_in(folder, *suffixes))


def _source_table(source: dict[str, Any], table: dict[str, Any], path: Path) -> SourceTable:
    names = [
        source["name"],
        table["name"],
        source.get("schema") or source["name"],
        table.get("identifier") or table["name"],
    ]
    source_name, name, schema, identifier = (str(setting(written)) for written in names)
    refuse_block_on_source(meta_of(source), source_name, path)
    meta = meta_of(table)
    loaded_at = (source | mapping(source, "config") | table | mapping(table, "config")).get("loaded_at_field")
    if "partition_gate" not in meta:
        return SourceTable(source_name, name, schema, identifier, path, loaded_at, None)
    settings = parse_settings(_resolved(meta["partition_gate"], path), name, path)
    return Declaration(source_name, name, schema, identifier, path, loaded_at, settings)


def _resolved(block: Any, path: Path) -> Any:
    """Evaluate the settings that name models. Any other that holds Jinja is left for dbt to evaluate."""
    if not isinstance(block, dict):
        return block
    naming = ("publish_as", "manifest", "completions")
    return {key: rendered(value, path) for key, value in block.items() if key in naming or "{{" not in str(value)}
