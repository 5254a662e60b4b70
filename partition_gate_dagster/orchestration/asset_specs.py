"""dagster-dbt's specs for a feed's nodes, with the feed's group, owners and descriptions."""

import re

import dagster as dg

from partition_gate_dagster.orchestration import internals
from partition_gate_dagster.orchestration.gated_feed import CHECKS, FeedAssets, GatedFeed
from partition_gate_dagster.project.feed import Feed, Node

_EMPTY_SQL = re.compile(r"\s*#### Raw SQL:\s*```sql\s*```")
_CHECK_DESCRIPTIONS = {
    "manifest": "The batch has one well-formed manifest, of the authorized revision.",
    "freshness": "The batch's own rows are within the source's dbt freshness thresholds.",
    "coverage": "What landed is what the manifest declares, and the producer's completions agree.",
    "rows": "Keys are present and unique, and the source's own dbt tests pass on the batch.",
}


def node_spec(gated: GatedFeed, node: Node) -> dg.AssetSpec:
    spec = _gate_spec(gated, node.unique_id)
    roles = {role: ", ".join(names) for role, names in gated.settings.owners if names}
    owners = [dagster_owner(name) for _, names in gated.settings.owners for name in names]
    return spec.replace_attributes(
        description=description_of(spec, node.name, _purpose(gated.feed, node)),
        owners=list(dict.fromkeys([*spec.owners, *owners])),
        metadata={**spec.metadata, **roles},
    )


def broken_node_spec(broken: FeedAssets, unique_id: str) -> dg.AssetSpec:
    return _gate_spec(broken, unique_id).replace_attributes(
        description="**This feed is not being judged.** Correct its settings, then reload the code location.",
        partitions_def=broken.partitions,
        skippable=True,
    )


def _gate_spec(feed: FeedAssets, unique_id: str) -> dg.AssetSpec:
    spec = feed.project.spec(unique_id)
    return spec.replace_attributes(
        group_name=feed.safe_name if spec.group_name in (None, "default") else spec.group_name,
        # Without dagster-dbt's private entries, its selections do not take these for assets that dbt should build.
        metadata={key: value for key, value in spec.metadata.items() if not key.startswith("dagster_dbt/")},
        # The gate's sensor decides when it runs.
        automation_condition=None,
        code_version=None,
        partitions_def=None,
    )


def check_specs(feed: FeedAssets) -> list[dg.AssetCheckSpec]:
    with internals.preview_features():
        return [
            dg.AssetCheckSpec(
                name,
                asset=feed.source,
                description=_CHECK_DESCRIPTIONS[name],
                blocking=True,
                partitions_def=feed.partitions,
            )
            for name in CHECKS
        ]


def description_of(spec: dg.AssetSpec, name: str, otherwise: str) -> str:
    """Return the translator's description, without a source's empty SQL, and with `otherwise` for its default."""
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
