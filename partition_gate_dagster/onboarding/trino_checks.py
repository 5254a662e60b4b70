"""What `doctor` looks at on Trino. Trino does not tell a user's privileges, so each step is tried."""

from collections.abc import Iterator

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.onboarding import table_checks
from partition_gate_dagster.onboarding.checks import Check, failed
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql, identifier
from partition_gate_dagster.warehouses.open_tables import tables_of
from partition_gate_dagster.warehouses.remote.published_table import RemotePublishedTable
from partition_gate_dagster.warehouses.remote.reader import RemoteInputs
from partition_gate_dagster.warehouses.remote.scratch import Scratch
from partition_gate_dagster.warehouses.trino.cluster import Cluster


def check_tables(db: Database, feed: Feed) -> Iterator[Check]:
    """Raise the gate's own error for a setting, table or column that it cannot use."""
    cluster = Cluster(db)
    try:
        yield Check("Trino", "ok", f"{cluster.output.address}, Trino {cluster.value('select version()')}.")
    except GateError as error:
        yield failed("Trino", error)
        return
    tables = tables_of(db, feed)
    inputs = tables.inputs
    assert isinstance(inputs, RemoteInputs)
    yield _scratch_tables(cluster, feed, inputs)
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


def _scratch_tables(cluster: Cluster, feed: Feed, inputs: RemoteInputs) -> Check:
    """Create and drop a table as a run does. Its name is fixed, so a catalog that refuses the drop gets only one."""
    node, scratch = feed.published, Scratch(cluster, feed, "doctor", feed.published)
    with advisory_lock(cluster.db, f"doctor {feed.name}"):
        try:
            cluster.rows("create schema if not exists {{ schema }}", schema=identifier(node.database, node.schema))
            cluster.rows("create_table.sql", table=scratch.new_name("trial"), columns=[("line", Sql("varchar"))])
        except GateError as error:
            fix = "Let the gate's user create tables in that schema."
            return Check("scratch tables", "fail", f"The gate cannot create a table in {node.schema}. {error}", fix)
        try:
            scratch.drop_all()
        except GateError as error:
            return failed("scratch tables", error)
        try:
            RemotePublishedTable(cluster, feed, inputs, scratch).require_mergeable()
        finally:
            scratch.drop_all()
    return Check("scratch tables", "ok", f"The gate can create and drop its scratch tables in {node.schema}.")
