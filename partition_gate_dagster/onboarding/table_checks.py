"""What a feed's tables let the gate see, and how fast."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.ledger.catalog import columns_of
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.onboarding.checks import Check, failed
from partition_gate_dagster.onboarding.templates import as_yaml
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.templates import Sql, identifier
from partition_gate_dagster.text import counted
from partition_gate_dagster.warehouses.controls import Controls, inspect_controls
from partition_gate_dagster.warehouses.open_tables import tables_of
from partition_gate_dagster.warehouses.postgres.inputs import Landing, inspect_landing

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
_SOME_BATCH = {"date": "2000-01-01", "uuid": "00000000-0000-0000-0000-000000000000"}


def check_tables(db: Database, feed: Feed) -> Iterator[Check]:
    """Raise the gate's own error for a table or column that it cannot use."""
    landing = inspect_landing(db, feed)
    for hidden in tables_of(db, feed).inputs.hidden_rows():
        yield failed("row security", GateError(hidden))
    yield _load_time(db, feed, landing)
    yield _batch_index(db, feed, landing)
    yield from check_key(feed)
    if absent := [node for node in feed.controls if columns_of(db, node.relation) is None]:
        yield absent_control(feed, absent)
        return
    controls = inspect_controls(db, feed)
    yield (types := _types(db, feed, landing, controls))
    yield from optional_columns(feed, controls)
    if types.status == "ok":
        yield dagster_keys(db, feed, controls)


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


def _types(db: Database, feed: Feed, landing: Landing, controls: Controls) -> Check:
    published = tables_of(db, feed).published
    if published.exists() and (conflicts := published.column_conflicts()):
        return failed("columns", GateError(conflicts[0]))
    try:
        with db.snapshot([landing.relation, *controls.relations], feed.settings.timezone):
            db.execute(
                "warehouses/postgres/read_through",
                landed=landing.landed([]),
                declared=controls.declared(),
                completed=controls.completed(),
            )
    except WarehouseError as error:
        if (error.code or "")[:2] not in ("22", "42") or error.code == "42501":
            raise
        tables = " or ".join(node.label for node in feed.controls)
        fix = "Correct the value or the column's type, or read the table through a dbt model that casts it."
        return Check("columns", "fail", f"A column of {tables}, or of the key, has the wrong type. {error}", fix)
    return Check("columns", "ok", "The landing and control tables have what the settings name.")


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
    """A model, such as a roster's, computes its lines anew on each read, so they are not the producer's word."""
    if not feed.manifest.materialized:
        return True
    if column == "manifest_created_at":
        return feed.settings.overlap == "replace" or feed.settings.revisions == "latest"
    return column not in ("manifest_revision", "allow_empty")


def _load_time(db: Database, feed: Feed, landing: Landing) -> Check:
    found = db.value(
        "warehouses/postgres/expression_type",
        expression=landing.loaded_at,
        relation=landing.relation,
        wanted=Sql("timestamptz"),
    )
    if found == "timestamp with time zone":
        return Check("load time", "ok", f"{feed.loaded_at} has a time zone.")
    with_zone = f"{feed.loaded_at}::timestamp at time zone 'UTC'"
    return Check(
        "load time",
        "warn",
        f"{feed.loaded_at} is a {found}, and is read in {feed.settings.timezone}. "
        "If the loader writes another zone's time, batches look stale or from the future.",
        f"Name the zone in {feed.file}: loaded_at_field: {as_yaml(with_zone)}.",
    )


def _batch_index(db: Database, feed: Feed, landing: Landing) -> Check:
    batch = landing.batch
    kind = db.value("ledger/relation_kind", relation=landing.relation.text)
    if batch.column and kind == "r":
        indexed = db.value("warehouses/postgres/leads_an_index", relation=landing.relation.text, column=batch.column)
    else:
        with db.snapshot([landing.relation], feed.settings.timezone):
            scope = batch.among([_SOME_BATCH.get(batch.type, "1")])
            plan = "".join(db.column("onboarding/explain_batch", relation=landing.relation, scope=scope))
        indexed = "Index Cond" in plan or "One-Time Filter" in plan
    if indexed:
        return Check("batch index", "ok", "One batch can be read without the others.")
    if batch.column and kind != "v":
        fix = f"create index{' concurrently' * (kind != 'p')} on {feed.landing.label} ({identifier(batch.column)});"
    else:
        fix = (
            "Index what gives the batch, or with `batch: null` the business date. "
            "If that expression cannot be indexed, store it in an indexed column and name that column."
        )
    return Check("batch index", "warn", f"Judging one batch reads all of {feed.landing.label}.", fix)


def dagster_keys(db: Database, feed: Feed, controls: Controls) -> Check:
    with db.snapshot(controls.relations, feed.settings.timezone):
        tenants = db.value("onboarding/count_tenants", declared=controls.declared())
    calendar, today = feed.settings.calendar, datetime.now(UTC).date()
    span = min(calendar.last or today, today) - calendar.first + timedelta(1) if calendar.first else calendar.rolling
    days = max(span.days if span else 0, 1)
    detail = f"{counted(tenants, 'tenant')} by {counted(days, 'day')} make {counted(tenants * days, 'key')}"
    if tenants * days <= MOST_DAGSTER_KEYS:
        return Check("Dagster keys", "ok", f"{detail}.")
    fix = f"Set partition_gate.calendar to {max(MOST_DAGSTER_KEYS // tenants, 1)}d or less. The CLI reaches older days."
    return Check("Dagster keys", "warn", f"{detail}, so a backfill is slow to launch.", fix)
