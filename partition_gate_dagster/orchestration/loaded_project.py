"""A dbt project as a code location loads it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator, DbtProject

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.project.dbt import DbtGraph, read_graph
from partition_gate_dagster.project.feed import Feed, feeds_in
from partition_gate_dagster.project.project import Project, choose_feed

ProjectLike = str | PathLike[str] | DbtProject


@dataclass(frozen=True)
class LoadedProject:
    """`manifest`, `graph` and `feeds` serve definitions only. They may have been prepared for another warehouse."""

    dbt_project: DbtProject
    manifest: Mapping[str, Any]
    graph: DbtGraph
    translator: DagsterDbtTranslator
    # Where the project was parsed to load it.
    parsed: Project | None = None

    @cached_property
    def feeds(self) -> dict[str, Feed]:
        return feeds_in(self.graph)

    def feed(self, name: str) -> Feed:
        return self.feeds[choose_feed(name, self.feeds)]

    def spec(self, unique_id: str) -> dg.AssetSpec:
        return self.translator.get_asset_spec(self.manifest, unique_id, self.dbt_project)

    def open(self) -> Project:
        """Read the project anew, in this process's environment, as each run does."""
        dbt = self.dbt_project
        # A DbtProject that is given no profiles folder names the project's own, with or without a profile in it.
        named = dbt.profiles_dir != dbt.project_dir or (dbt.profiles_dir / "profiles.yml").exists()
        return Project(dbt.project_dir, dbt.target, dbt.profiles_dir if named else None, dbt.profile)

    @cached_property
    def for_triggers(self) -> Project:
        """The project that sensors and schedules read. It is parsed at most once."""
        return self.parsed or self.open()


def load_project(project: ProjectLike, translator: DagsterDbtTranslator | None = None) -> LoadedProject:
    """Parse a folder. Of a DbtProject read only the prepared manifest, with no profile and nothing written."""
    translator = translator or DagsterDbtTranslator()
    if not isinstance(project, DbtProject):
        parsed = Project(project)
        manifest = parsed.graph.writable_manifest().to_dict(omit_none=False, context={"artifact": True})
        profile = parsed.profile
        dbt = DbtProject(parsed.directory, profiles_dir=profile.directory, profile=profile.name, target=profile.target)
        return LoadedProject(dbt, manifest, parsed.graph, translator, parsed)
    path = project.manifest_path
    if not path.is_file():
        raise UsageError(
            f"There is no dbt manifest at {path}. Run `dbt parse` when you build the image, "
            "and call the DbtProject's `prepare_if_dev()` for development."
        )
    graph = read_graph(path)
    return LoadedProject(project, json.loads(path.read_bytes()), graph, translator)
