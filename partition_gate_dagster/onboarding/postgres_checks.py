"""What `doctor` looks at on PostgreSQL."""

from collections.abc import Iterator

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.ledger.catalog import columns_of
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.onboarding.checks import Check, failed
from partition_gate_dagster.onboarding.index_checks import check_indexes
from partition_gate_dagster.onboarding.privileges import check_privileges
from partition_gate_dagster.onboarding.table_checks import absent_control, check_key, dagster_keys, optional_columns
from partition_gate_dagster.onboarding.templates import as_yaml
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.controls import Controls, inspect_controls
from partition_gate_dagster.warehouses.open_tables import tables_of
from partition_gate_dagster.warehouses.postgres.inputs import Landing, inspect_landing


def check_tables(db: Database, feed: Feed) -> Iterator[Check]:
    """Raise the gate's own error for a table or column that it cannot use."""
    yield from check_privileges(db, feed)
    landing = inspect_landing(db, feed)
    for hidden in tables_of(db, feed).inputs.hidden_rows():
        yield failed("row security", GateError(hidden))
    yield _load_time(db, feed, landing)
    yield from check_indexes(db, feed, landing)
    yield from check_key(feed)
    if absent := [node for node in feed.controls if columns_of(db, node.relation) is None]:
        yield absent_control(feed, absent)
        return
    controls = inspect_controls(db, feed)
    yield (types := _types(db, feed, landing, controls))
    yield from optional_columns(feed, controls)
    if types.status == "ok":
        yield dagster_keys(db, feed, controls)


def _types(db: Database, feed: Feed, landing: Landing, controls: Controls) -> Check:
    published = tables_of(db, feed).published
    if published.exists() and (conflicts := published.column_conflicts()):
        return failed("columns", GateError(conflicts[0]))
    try:
        with db.snapshot([landing.relation, *controls.relations], feed.settings.timezone):
            db.execute(
                "warehouses/postgres/read_through.sql",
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


def _load_time(db: Database, feed: Feed, landing: Landing) -> Check:
    found = db.value(
        "warehouses/postgres/expression_type.sql",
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
