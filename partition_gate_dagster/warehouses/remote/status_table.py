"""`_status`, as a copy of what the ledger says. Only the batches that changed are written again."""

from collections import defaultdict

from partition_gate_dagster.errors import GateError
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import identifier
from partition_gate_dagster.warehouses.columns import types_of
from partition_gate_dagster.warehouses.remote.engine import Engine
from partition_gate_dagster.warehouses.remote.scratch import Scratch

_TIME = "timestamp with time zone"
# In the order of status_lines.sql.
_COLUMNS = {
    "batch_id": "text",
    "tenant_id": "text",
    "business_date": "date",
    "state": "text",
    "expected_row_count": "bigint",
    "observed_row_count": "bigint",
    "published_row_count": "bigint",
    "manifest_revision": "text",
    "freshness": "text",
    "reasons": "text[]",
    "final_decision": "text",
    "delivery_deadline": _TIME,
    "judged_at": _TIME,
    "published_at": _TIME,
    "publication_id": "bigint",
    "gate_run_id": "text",
    "declared_totals": "text",
    "observed_totals": "text",
    "usual_row_count": "bigint",
    "_version": "text",
}


def keep_status(engine: Engine, feed: Feed, scratch: Scratch) -> None:
    db, node = engine.db, feed.published
    table = identifier(node.database, node.schema, f"{node.identifier}_status")
    columns = [(name, engine.own_type(type_name)) for name, type_name in _COLUMNS.items()]
    present = engine.columns_of(table)
    shown: dict[str, set[str]] = defaultdict(set)
    if present is None:
        engine.rows("create_table.sql", table=table, columns=columns)
    elif not {"_version"} <= (names := types_of(present).keys()) <= _COLUMNS.keys():
        raise GateError(f"{table} exists, and is not a table that this version of the gate made. Move it away.")
    else:
        # An earlier release made the table with fewer columns.
        for name, type_name in [column for column in columns if column[0] not in names]:
            engine.rows(
                "alter table {{ table }} add column {{ name | identifier }} {{ type }}",
                table=table,
                name=name,
                type=type_name,
            )
        for batch_id, version in engine.rows("select distinct batch_id, _version from {{ table }}", table=table):
            shown[batch_id].add(version)
    with db.snapshot([]):
        versions = {
            row["batch_id"]: row["version"] for row in db.rows("warehouses/remote/status_versions.sql", feed=feed.name)
        }
        changed = {batch_id: version for batch_id, version in versions.items() if shown.get(batch_id) != {version}}
        lines = db.column("warehouses/remote/status_lines.sql", feed=feed.name, versions=changed) if changed else []
    outdated = [[batch_id] for batch_id in shown if batch_id in changed or batch_id not in versions]
    if lines or outdated:
        engine.rows(
            "merge_status.sql",
            table=table,
            columns=columns,
            lines=scratch.listed(lines),
            outdated=scratch.listed(outdated),
        )
