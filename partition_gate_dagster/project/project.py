"""A dbt project that declares feeds."""

from collections.abc import Collection
from functools import cached_property
from os import PathLike
from pathlib import Path

from partition_gate_dagster.errors import UsageError, suggest
from partition_gate_dagster.project import dbt_package
from partition_gate_dagster.project.dbt import Dbt, DbtGraph
from partition_gate_dagster.project.feed import Feed, feeds_in
from partition_gate_dagster.project.profile import read_profile


class Project:
    """Reading the profile needs no dbt. `graph`, `feeds` and `feed` parse the project."""

    def __init__(
        self,
        directory: str | PathLike[str],
        target: str | None = None,
        profiles_dir: Path | None = None,
        profile_name: str | None = None,
    ) -> None:
        self.directory = Path(directory).expanduser().resolve()
        self.profile = read_profile(self.directory, target, profiles_dir, profile_name)
        self.dbt = Dbt(self.directory, self.profile)
        self._graph: DbtGraph | None = None

    @property
    def graph(self) -> DbtGraph:
        if self._graph is None:
            dbt_package.link(self.directory)
            self._graph = self.dbt.parse()
        return self._graph

    def take_graph(self) -> DbtGraph:
        """Hand over the graph to be changed and run. dbt cannot use one twice, so the next is parsed anew."""
        graph, self._graph = self.graph, None
        return graph

    @cached_property
    def feeds(self) -> dict[str, Feed]:
        feeds, profile = feeds_in(self.graph), self.profile
        for feed in feeds.values():
            named, where = feed.settings.ledger_target, f"{feed.file}, feed `{feed.name}`, partition_gate.ledger_target"
            if profile.trino and named != profile.ledger_target:
                raise UsageError(
                    f"{where}: on Trino every feed must name the same one, here `{profile.ledger_target}`."
                )
            if named not in (None, profile.ledger_target) and profile.target not in feed.settings.ungated_targets:
                raise UsageError(
                    f"{where}: target `{profile.target}` is on PostgreSQL, where rows and their record share a "
                    f"transaction, so its ledger cannot be in `{named}`. Remove the setting, or choose a Trino target."
                )
        return feeds

    def feed(self, name: str | None = None) -> Feed:
        if not self.feeds:
            raise UsageError(
                f"{self.directory} declares no feed. Add a `partition_gate` block under a source table's "
                "`config.meta`, then run `partition-gate init`."
            )
        return self.feeds[choose_feed(name, self.feeds)]

    def require_gated(self, feed: Feed) -> None:
        if self.profile.target in feed.settings.ungated_targets:
            raise UsageError(
                f"The gate does not run in target `{self.profile.target}`, which feed `{feed.name}` lists in "
                f"`ungated_targets`. There `dbt build` makes {feed.published.label} a view of the unjudged rows; "
                "choose another target with --target."
            )

    def delivery_of(self, feed: Feed) -> list[Feed]:
        """Return the feed, and then the others that publish a batch together with it."""
        name = feed.settings.delivery
        others = [other for other in self.feeds.values() if name and other.settings.delivery == name]
        others = [other for other in others if other.name != feed.name]
        for other in others:
            if other.settings.publish != feed.settings.publish:
                raise UsageError(
                    f"{feed.file}: feeds `{feed.name}` and `{other.name}` are one delivery, `{name}`, "
                    "so they need the same `publish`."
                )
        return [feed, *others]


def choose_feed(name: str | None, feeds: Collection[str]) -> str:
    if name is None and len(feeds) == 1:
        return next(iter(feeds))
    if name is None:
        raise UsageError(f"The project has several feeds. Choose one with --feed: {', '.join(feeds)}.")
    if name not in feeds:
        raise UsageError(f"There is no feed `{name}`. {suggest(name, feeds)}")
    return name
