"""The checks of a feed's tables that are the same on every warehouse."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.onboarding.checks import Check
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.text import counted
from partition_gate_dagster.warehouses.controls import Controls

# Dagster lists every key to launch a backfill, and past this many the wait is felt.
MOST_DAGSTER_KEYS = 500_000

_OPTIONAL = {
    "manifest": {
        "allow_empty": ("boolean", "any count of 0 is allowed"),
        "manifest_revision": ("text", "a corrected manifest cannot be told from an altered one"),
        "manifest_created_at": ("timestamptz", "restatements and revisions cannot be put in order"),
        "delivery_deadline": ("timestamptz", "a partition that is not yet due cannot be told from a late one"),
    },
    "completions": {
        "manifest_revision": ("text", "a completion for another revision counts"),
        "producer_complete": ("boolean", "every completion counts as complete"),
        "declared_row_count": ("bigint", "a completion's count is not compared with the manifest's"),
    },
}


def check_key(feed: Feed) -> Iterator[Check]:
    if not feed.settings.key:
        fix = f"List the columns that identify a row as partition_gate.key in {feed.file}."
        yield Check("key", "warn", "Not set, so a row that landed twice can stand in for one that is missing.", fix)


def absent_control(feed: Feed, absent: list[Node]) -> Check:
    node = next((node for node in absent if not node.materialized), absent[0])
    if node.materialized:
        fix = f"The first gate run builds it. To check it now, run `dbt build --select +{node.name}` in this target."
        return Check("columns", "warn", f"{node.label} is not built yet.", fix)
    fix = f"Run `partition-gate init --create-control-tables`, or correct its name in {feed.file}."
    return Check("columns", "fail", f"{node.label} does not exist.", fix)


def optional_columns(feed: Feed, controls: Controls) -> Iterator[Check]:
    if feed.completions is None and feed.settings.counts == "exact":
        fix = "If a partition can be empty, have the producer record completions."
        yield Check("optional columns", "warn", "With `completions: null`, a count of 0 can never pass.", fix)
    for role, node, table in (
        ("manifest", feed.manifest, controls.manifest),
        ("completions", feed.completions, controls.completions),
    ):
        for name, (type_name, effect) in _OPTIONAL[role].items():
            if node is None or name in table.columns or not _matters(feed, name):
                continue
            fix = f"alter table {node.label} add column {name} {type_name}; and have the producer fill it."
            detail = f"{node.label} has no {name}, so {effect}."
            yield Check("optional columns", "warn", detail, f"Select it in {node.name}." if node.materialized else fix)


def _matters(feed: Feed, column: str) -> bool:
    """A manifest model, such as a roster's, has no producer who could fill these columns."""
    if not feed.manifest.materialized:
        return True
    if column == "manifest_created_at":
        return feed.settings.overlap == "replace" or feed.settings.revisions == "latest"
    return column not in ("manifest_revision", "allow_empty")


def dagster_keys(db: Database, feed: Feed, controls: Controls) -> Check:
    with db.snapshot(controls.relations, feed.settings.timezone):
        tenants = db.value("select count(distinct tenant_id) from ({{ lines }}) as lines", lines=controls.declared())
    calendar, today = feed.settings.calendar, datetime.now(UTC).date()
    span = min(calendar.last or today, today) - calendar.first + timedelta(1) if calendar.first else calendar.rolling
    days = max(span.days if span else 0, 1)
    detail = f"{counted(tenants, 'tenant')} by {counted(days, 'day')} make {counted(tenants * days, 'key')}"
    if tenants * days <= MOST_DAGSTER_KEYS:
        return Check("Dagster keys", "ok", f"{detail}.")
    fix = f"Set partition_gate.calendar to {max(MOST_DAGSTER_KEYS // tenants, 1)}d or less. The CLI reaches older days."
    return Check("Dagster keys", "warn", f"{detail}, so a backfill is slow to launch.", fix)
