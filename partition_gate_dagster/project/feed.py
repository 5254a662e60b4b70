"""A feed, as dbt's parsed graph declares it."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Literal, get_args

from pydantic import ValidationError

from partition_gate_dagster.errors import UsageError, suggest
from partition_gate_dagster.project.dbt import DbtGraph
from partition_gate_dagster.project.lineage import ancestors
from partition_gate_dagster.project.project_yaml import mapping
from partition_gate_dagster.project.settings import Owners, Settings, parse_settings, refuse_block_on_source
from partition_gate_dagster.templates import Sql, identifier

_CENSUS = "partition_gate_census"
Period = Literal["day", "month", "year"]

_PERIODS = {"minute": timedelta(minutes=1), "hour": timedelta(hours=1), "day": timedelta(days=1)}


@dataclass(frozen=True)
class Node:
    """A dbt source table, model or seed, and the relation that it stands for."""

    unique_id: str
    name: str
    relation: Sql
    schema: str
    identifier: str
    materialized: str | None
    # On Trino, the catalog.
    database: str

    @property
    def label(self) -> str:
        """The relation as one would type it."""
        return ".".join(
            part if part.isidentifier() and part.isascii() and part.islower() else identifier(part)
            for part in (self.schema, self.identifier)
        )

    def beside(self, suffix: str) -> Sql:
        return identifier(self.schema, self.identifier + suffix)


@dataclass(frozen=True)
class Feed:
    name: str
    file: str
    settings: Settings
    loaded_at: str
    warn_after: timedelta | None
    error_after: timedelta | None
    landing: Node
    manifest: Node
    completions: Node | None
    census: Node
    published: Node
    # The dates that each child of the published table holds, if its model asks for a partitioned one.
    partition_by: Period | None = None

    @property
    def controls(self) -> list[Node]:
        return [self.manifest, self.completions] if self.completions else [self.manifest]

    @property
    def thresholds(self) -> dict[str, int | None]:
        """dbt's freshness thresholds, in seconds."""
        limits = {"warn_after": self.warn_after, "error_after": self.error_after}
        return {name: None if limit is None else int(limit.total_seconds()) for name, limit in limits.items()}

    @property
    def owners(self) -> Owners:
        return self.settings.owners

    def is_ungated_in(self, target: str) -> bool:
        return target in self.settings.ungated_targets

    def may_belong_to(self, delivery: str) -> bool:
        return self.settings.delivery == delivery


@dataclass(frozen=True)
class BrokenFeed:
    """A feed whose declaration is wrong, with as much of it as can still be read."""

    name: str
    # Of its dbt source table.
    unique_id: str
    error: str
    meta: dict[str, Any]

    @property
    def owners(self) -> Owners | None:
        try:
            return Owners.model_validate(self._block.get("owners"))
        except ValidationError:
            return None

    def is_ungated_in(self, target: str) -> bool:
        listed = self._block.get("ungated_targets")
        return target in (listed if isinstance(listed, list) else [listed])

    def may_belong_to(self, delivery: str) -> bool:
        """The typo may be in the key `delivery` itself, so without that key the name counts wherever it is unknown."""
        if isinstance(named := self._block.get("delivery"), str):
            return named.strip() == delivery
        known = Settings.model_fields.keys() - {"delivery"}
        return delivery in str({key: value for key, value in (self._block or self.meta).items() if key not in known})

    @property
    def _block(self) -> dict[str, Any]:
        return mapping(self.meta, "partition_gate")


def declared_feeds(graph: DbtGraph) -> dict[str, Feed | BrokenFeed]:
    """Return every feed, by name. A mistake in one's declaration does not touch the others."""
    feeds: dict[str, Feed | BrokenFeed] = {}
    models = _buildable(graph)
    for source in graph.sources.values():
        refuse_block_on_source(source.source_meta, source.source_name, source.original_file_path)
        name, file = source.name, source.original_file_path
        meta = {**source.meta, **(getattr(source.config, "meta", None) or {})}
        if "partition_gate" not in meta and not _is_census_of(models.get(f"{name}_census"), source):
            continue
        try:
            if name in feeds:
                raise UsageError(
                    f"{file}: two sources have a feed named `{name}`. "
                    "Rename one, and give its real name as `identifier`."
                )
            if "partition_gate" not in meta:
                raise UsageError(
                    f"{file}, feed `{name}`: the project has the gate's models for it, but its `config.meta` has no "
                    "`partition_gate` block. Check the spelling; or, if it is no longer to be gated, run "
                    "`partition-gate init --upgrade` to remove the models."
                )
            feeds[name] = _feed(graph, source, parse_settings(meta["partition_gate"], name, file))
        except UsageError as error:
            feeds[name] = BrokenFeed(name, source.unique_id, str(error), meta)
    return dict(sorted(feeds.items()))


def _is_census_of(model: Any, source: Any) -> bool:
    return bool(model) and model.config.materialized == _CENSUS and source.unique_id in model.depends_on.nodes


def _feed(graph: DbtGraph, source: Any, settings: Settings) -> Feed:
    where = f"{source.original_file_path}, feed `{source.name}`"
    warn_after, error_after = (_threshold(source.freshness, name) for name in ("warn_after", "error_after"))
    if not source.loaded_at_field:
        raise UsageError(f"{where}: set dbt's `loaded_at_field`; the gate measures freshness by it.")
    if warn_after is None and error_after is None:
        raise UsageError(f"{where}: set dbt's `freshness`, with `warn_after` or `error_after`.")
    manifest = _control(graph, source, "manifest", settings.manifest)
    completions = _control(graph, source, "completions", settings.completions) if settings.completions else None
    inputs = {source.unique_id, manifest.unique_id, *([completions.unique_id] if completions else [])}
    census = _own_model(graph, f"{source.name}_census", _CENSUS, inputs, where)
    parents = {source.unique_id, census.unique_id}
    published = _own_model(graph, settings.publish_as, "partition_gate_published", parents, where)
    return Feed(
        name=source.name,
        file=source.original_file_path,
        settings=settings,
        loaded_at=source.loaded_at_field,
        warn_after=warn_after,
        error_after=error_after,
        landing=_node(source),
        manifest=manifest,
        completions=completions,
        census=census,
        published=published,
        partition_by=_partition_by(graph.nodes[published.unique_id]),
    )


def _partition_by(model: Any) -> Period | None:
    block = (model.config.meta or {}).get("partition_gate", {})
    where, periods = f"{model.original_file_path}, config.meta.partition_gate", get_args(Period)
    if not isinstance(block, dict) or block.keys() - {"partition_by"}:
        raise UsageError(f"{where}: its only key is `partition_by`, as in `{{partition_by: month}}`.")
    period: Period | None = block.get("partition_by")
    if period is not None and period not in periods:
        raise UsageError(f"{where}.partition_by: `{period}` is not a period. {suggest(period, periods)}")
    return period


def _threshold(freshness: Any, name: str) -> timedelta | None:
    limit = getattr(freshness, name, None)
    if limit is None or limit.count is None or limit.period is None:
        return None
    return _PERIODS[str(limit.period)] * int(limit.count)


def _buildable(graph: DbtGraph) -> dict[str, Any]:
    return {node.name: node for node in graph.nodes.values() if node.resource_type in ("model", "seed", "snapshot")}


def _control(graph: DbtGraph, source: Any, key: str, name: str) -> Node:
    siblings = {table.name: table for table in graph.sources.values() if table.source_name == source.source_name}
    choices = {**_buildable(graph), **siblings}
    where = f"{source.original_file_path}, feed `{source.name}`, partition_gate.{key}"
    if name not in choices:
        raise UsageError(
            f"{where}: `{name}` is neither a table of source `{source.source_name}` nor a dbt model. "
            f"{suggest(name, choices)}"
        )
    if name == source.name:
        raise UsageError(f"{where}: the producer's own statement cannot be the landing table itself.")
    if key == "manifest" and source.unique_id in ancestors(graph, choices[name].unique_id):
        raise UsageError(
            f"{where}: `{name}` is made from the landing table, so it could never show that something is missing. "
            "Make it from the producer's own statement, or from a roster."
        )
    if choices[name].relation_name is None:
        raise UsageError(f"{where}: model `{name}` is ephemeral. Make it a view, so that the gate can read it.")
    return _node(choices[name])


def _own_model(graph: DbtGraph, name: str, materialization: str, parents: set[str], where: str) -> Node:
    """Find a model that `init` writes, and refuse one that has drifted from the feed's settings."""
    model = _buildable(graph).get(name)
    if model is None:
        raise UsageError(f"{where}: the project has no enabled model `{name}`. Run `partition-gate init` to write it.")
    if model.config.materialized != materialization or set(model.depends_on.nodes) != parents:
        raise UsageError(
            f"{where}: {model.original_file_path} does not match the feed's settings. "
            "Run `partition-gate init --upgrade` to write the gate's models again."
        )
    return _node(model)


def _node(node: Any) -> Node:
    materialized = getattr(node.config, "materialized", None)
    *_, schema, name = map(_in_catalog, re.findall(r'"(?:[^"]|"")*"|[^.]+', node.relation_name))
    return Node(node.unique_id, node.name, Sql(node.relation_name), schema, name, materialized, node.database)


def _in_catalog(written: str) -> str:
    """With dbt's `quoting` off, a name reaches the database bare, and its ASCII letters are folded to lower case."""
    return written[1:-1].replace('""', '"') if written.startswith('"') else written.encode().lower().decode()
