"""dagster-dbt's specs for a feed's nodes, with the feed's group, owners and descriptions."""

import re

import dagster as dg

from partition_gate_dagster.orchestration.gated_feed import GatedFeed
from partition_gate_dagster.project.feed import Feed, Node

_EMPTY_SQL = re.compile(r"\s*#### Raw SQL:\s*```sql\s*```")


def node_spec(gated: GatedFeed, node: Node) -> dg.AssetSpec:
    feed, spec = gated.feed, gated.project.spec(node.unique_id)
    roles = {role: ", ".join(names) for role, names in feed.settings.owners if names}
    owners = [dagster_owner(name) for _, names in feed.settings.owners for name in names]
    # Without dagster-dbt's private entries, its selections do not take these for assets that dbt should build.
    metadata = {key: value for key, value in spec.metadata.items() if not key.startswith("dagster_dbt/")}
    return spec.replace_attributes(
        description=description_of(spec, node.name, _purpose(feed, node)),
        group_name=feed.name if spec.group_name in (None, "default") else spec.group_name,
        owners=list(dict.fromkeys([*spec.owners, *owners])),
        metadata=metadata | roles,
        # The gate's sensor decides when it runs.
        automation_condition=None,
        code_version=None,
        partitions_def=None,
    )


def description_of(spec: dg.AssetSpec, name: str, otherwise: str) -> str:
    """Return the translator's description, less a source's empty SQL and its stand-in for a missing description."""
    described = _EMPTY_SQL.sub("", spec.description or "")
    return re.sub(rf"\A(dbt \w+ {re.escape(name)}(?=\n|\Z)|\Z)", lambda _: otherwise, described)


def dagster_owner(name: str) -> str:
    """Dagster takes only an email address or `team:name` for an owner."""
    if re.fullmatch(r"[\w.+-]+@[\w-]+(\.[\w-]+)*\.[A-Za-z]{2,7}", name, re.ASCII):
        return name
    return "team:" + (re.sub(r"\W+", "_", name.removeprefix("team:"), flags=re.ASCII).strip("_") or "unnamed")


def _purpose(feed: Feed, node: Node) -> str:
    return {
        feed.completions: "The producer's record of each partition that it has finished.",
        feed.manifest: "The producer's manifest: the partitions of each batch, and their row counts.",
        feed.landing: "The landing table. A partition is green when its checks pass, and red when one fails.",
        feed.census: f"What was declared and what landed in {feed.name}, for each partition.",
        feed.published: f"The rows of {feed.name} that the gate has checked and published. Read this table.",
    }[node]
