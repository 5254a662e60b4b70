"""What `doctor` looks at on Trino. Trino does not tell a user's privileges, so only reading is tried."""

from collections.abc import Iterator

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.onboarding import table_checks
from partition_gate_dagster.onboarding.checks import Check, failed
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.warehouses.trino.cluster import Cluster
from partition_gate_dagster.warehouses.trino.reader import TrinoInputs
from partition_gate_dagster.warehouses.trino.warehouse import TrinoWarehouse


def check_tables(db: Database, feed: Feed) -> Iterator[Check]:
    """Raise the gate's own error for a setting, table or column that it cannot use."""
    cluster = Cluster(db)
    try:
        yield Check("Trino", "ok", f"{cluster.output.address}, Trino {cluster.value('select version()')}.")
    except GateError as error:
        yield failed("Trino", error)
        return
    tables = TrinoWarehouse(db).tables_of(feed)
    inputs = tables.inputs
    assert isinstance(inputs, TrinoInputs)
    if inputs.landing.loaded_at_type == "timestamp with time zone":
        yield Check("load time", "ok", f"{feed.loaded_at} has a time zone.")
    else:
        detail = f"{feed.loaded_at} is a {inputs.landing.loaded_at_type}, and is read in {feed.settings.timezone}."
        fix = f"If the loader writes another zone's time, set loaded_at_field: with_timezone({feed.loaded_at}, 'UTC')."
        yield Check("load time", "warn", detail, fix)
    yield from table_checks.check_key(feed)
    if absent := [node for node in feed.controls if cluster.columns_of(node.relation) is None]:
        yield table_checks.absent_control(feed, absent)
        return
    if tables.published.exists() and (conflicts := tables.published.column_conflicts()):
        raise GateError(conflicts[0])
    controls = inputs.controls(feed.manifest)
    yield Check("columns", "ok", "The landing and control tables have what the settings name.")
    yield from table_checks.optional_columns(feed, controls)
    yield table_checks.dagster_keys(db, feed, controls)
