"""A feed's manifest and completions, as tables to write on a producer's behalf."""

from typing import Literal

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.catalog import columns_of
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project.feed import Feed


def writable_columns(db: Database, feed: Feed, role: Literal["manifest", "completions"]) -> dict[str, str]:
    """Give the type of each of the table's columns."""
    node = feed.manifest if role == "manifest" else feed.completions
    where = f"{feed.file}, feed `{feed.name}`, partition_gate.{role}"
    if node is None:
        raise UsageError(f"{where} is null, so there is no table to write to.")
    if node.materialized:
        raise UsageError(f"{where}: `{node.name}` is built by dbt, so it cannot be written to. Name a source table.")
    columns = columns_of(db, node.relation)
    if columns is None:
        raise UsageError(f"{node.label} does not exist. Create it with `partition-gate init --create-control-tables`.")
    names = {column.name: column.type for column in columns}
    required = ["batch_id"] * (feed.settings.batch is not None) + ["tenant_id", "business_date"]
    required.append("expected_row_count" if role == "manifest" else "completed_at")
    if missing := [name for name in required if name not in names]:
        raise UsageError(f"The {role} table {node.label} lacks the column {', '.join(missing)}. Add it.")
    return names
