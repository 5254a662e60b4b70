"""A dbt project that declares feeds."""

from collections.abc import Collection
from functools import cached_property
from os import PathLike
from pathlib import Path

from partition_gate_dagster.errors import UsageError, suggest
from partition_gate_dagster.project import dbt_package
from partition_gate_dagster.project.dbt import Dbt, DbtGraph
from partition_gate_dagster.project.feed import BrokenFeed, Feed, declared_feeds
from partition_gate_dagster.project.profile import read_profile, read_yaml


class Project:
    """Reading the profile needs no dbt. Whatever asks for the graph or a feed parses the project."""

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
    def name(self) -> str:
        return str(read_yaml(self.directory / "dbt_project.yml").get("name"))

    @cached_property
    def declared(self) -> dict[str, Feed | BrokenFeed]:
        """Every feed, the broken ones too."""
        declared = declared_feeds(self.graph)
        for name, feed in declared.items():
            if isinstance(feed, Feed) and (error := self._ledger_error(feed)):
                meta = {"partition_gate": feed.settings.as_json()}
                declared[name] = BrokenFeed(name, feed.landing.unique_id, error, meta)
        return declared

    @cached_property
    def feeds(self) -> dict[str, Feed]:
        """The feeds that are declared rightly."""
        return {name: feed for name, feed in self.declared.items() if isinstance(feed, Feed)}

    @cached_property
    def broken_feeds(self) -> dict[str, BrokenFeed]:
        return {name: feed for name, feed in self.declared.items() if isinstance(feed, BrokenFeed)}

    def choose(self, name: str | None = None) -> str:
        """Return the name of the feed that is meant, which may be broken."""
        if not self.declared:
            raise UsageError(
                f"{self.directory} declares no feed. Add a `partition_gate` block under a source table's "
                "`config.meta`, then run `partition-gate init`."
            )
        return choose_feed(name, self.declared)

    def feed(self, name: str | None = None) -> Feed:
        feed = self.declared[self.choose(name)]
        if isinstance(feed, BrokenFeed):
            raise UsageError(feed.error)
        return feed

    def _ledger_error(self, feed: Feed) -> str | None:
        profile, named = self.profile, feed.settings.ledger_target
        where = f"{feed.file}, feed `{feed.name}`, partition_gate.ledger_target"
        if profile.ledger_is_apart and named != profile.ledger_target:
            return f"{where}: every feed must name the same one, here `{profile.ledger_target}`."
        if named not in (None, profile.ledger_target) and not feed.is_ungated_in(profile.target):
            return (
                f"{where}: target `{profile.target}` is on PostgreSQL, where rows and their record share a "
                f"transaction, so its ledger cannot be in `{named}`. Remove the setting, or choose a Trino target."
            )
        return None

    def require_gated(self, feed: Feed) -> None:
        if feed.is_ungated_in(self.profile.target):
            raise UsageError(
                f"The gate does not run in target `{self.profile.target}`, which feed `{feed.name}` lists in "
                f"`ungated_targets`. There `dbt build` makes {feed.published.label} a view of the unjudged rows; "
                "choose another target with --target."
            )

    def judged_with(self, name: str) -> list[str]:
        """Name the feed and the others of its delivery, whether or not they are broken."""
        deliveries = {
            feed.settings.delivery
            for feed in self.feeds.values()
            if feed.settings.delivery and self.declared[name].may_belong_to(feed.settings.delivery)
        }
        return [one for one, feed in self.declared.items() if one == name or any(map(feed.may_belong_to, deliveries))]

    def delivery_of(self, feed: Feed) -> list[Feed]:
        """Return the feed, and then the others that publish a batch together with it."""
        name = feed.settings.delivery
        others = [other for other in self.feeds.values() if name and other.settings.delivery == name]
        others = [other for other in others if other.name != feed.name]
        for broken in self.broken_feeds.values():
            if name and broken.may_belong_to(name):
                raise UsageError(f"Delivery `{name}` cannot be judged without feed `{broken.name}`. {broken.error}")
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
