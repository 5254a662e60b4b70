"""A dbt project as a code location loads it."""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import dagster as dg
from dagster_dbt import DagsterDbtTranslator, DbtProject

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.orchestration.internals import SensorState
from partition_gate_dagster.project.dbt import DbtGraph, read_graph
from partition_gate_dagster.project.feed import BrokenFeed, Feed, declared_feeds
from partition_gate_dagster.project.project import Project, choose_feed

ProjectLike = str | PathLike[str] | DbtProject

# A sensor that has not ticked for this long is not relied on.
_LONGEST_BETWEEN_TICKS_SECONDS = 600


@dataclass(frozen=True)
class LoadedProject:
    """`manifest`, `graph` and `feeds` are only for definitions. They may have been prepared for another warehouse."""

    dbt_project: DbtProject
    manifest: Mapping[str, Any]
    graph: DbtGraph
    translator: DagsterDbtTranslator
    # Set if loading parsed the project.
    parsed: Project | None = None

    @cached_property
    def declared(self) -> dict[str, Feed | BrokenFeed]:
        return self.parsed.declared if self.parsed else declared_feeds(self.graph)

    @cached_property
    def feeds(self) -> dict[str, Feed]:
        """The feeds whose settings are valid."""
        return {name: feed for name, feed in self.declared.items() if isinstance(feed, Feed)}

    def feed(self, name: str) -> Feed:
        feed = self.declared[choose_feed(name, self.declared)]
        if isinstance(feed, BrokenFeed):
            raise UsageError(feed.error)
        return feed

    @property
    def sensor_name(self) -> str:
        """The name of the sensor that watches all the feeds, where there are several."""
        return re.sub(r"\W", "_", f"{self.manifest['metadata']['project_name']}_feeds", flags=re.ASCII)

    def has_active_sensor(self, states: Mapping[str, SensorState]) -> bool:
        """Whether that sensor can be left to start runs and send alerts."""
        state = states.get(self.sensor_name) if len(self.feeds) > 1 else None
        return bool(state and state.is_running and time.time() - state.active_at < _LONGEST_BETWEEN_TICKS_SECONDS)

    def spec(self, unique_id: str) -> dg.AssetSpec:
        return self.translator.get_asset_spec(self.manifest, unique_id, self.dbt_project)

    def open(self) -> Project:
        """Read the project again, in this process's environment, as each run does."""
        dbt = self.dbt_project
        # A DbtProject that is given no profiles folder names the project's own, with or without a profile in it.
        named = dbt.profiles_dir != dbt.project_dir or (dbt.profiles_dir / "profiles.yml").exists()
        return Project(dbt.project_dir, dbt.target, dbt.profiles_dir if named else None, dbt.profile)

    @cached_property
    def for_triggers(self) -> Project:
        """The project that sensors and schedules read. It is parsed at most once."""
        return self.parsed or self.open()


def load_project(project: ProjectLike, translator: DagsterDbtTranslator | None = None) -> LoadedProject:
    """Parse a folder. For a DbtProject, only read its prepared manifest, which needs no profile and writes nothing."""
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
