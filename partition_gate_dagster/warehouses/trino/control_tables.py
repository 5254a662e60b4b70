"""The manifest and the completions, as copies in the ledger's session, where PostgreSQL's own readers take over."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.catalog import Column, columns_of
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.templates import Sql, identifier
from partition_gate_dagster.warehouses.interface import Role
from partition_gate_dagster.warehouses.trino.cluster import Cluster
from partition_gate_dagster.warehouses.trino.scratch import Scratch

# PostgreSQL's name for each of Trino's types. Any other is text.
_IN_POSTGRES = {
    **{name: name for name in ("boolean", "smallint", "integer", "bigint", "date", "uuid")},
    "tinyint": "smallint",
    "real": "real",
    "double": "double precision",
    "timestamp": "timestamp without time zone",
    "timestamp with time zone": "timestamp with time zone",
}
_IN_TRINO = {"text": "varchar", "numeric": "decimal(38,9)", "timestamp with time zone": "timestamp(6) with time zone"}


def postgres_types(columns: list[Column]) -> dict[str, str]:
    """A column of arrays, maps, rows or bytes is left out: the gate reads none."""
    return {
        column.name: column.type.replace("decimal", "numeric")
        if column.base_type == "decimal"
        else _IN_POSTGRES.get(column.base_type, "text")
        for column in columns
        if not column.type.startswith(("array", "map", "row", "varbinary", "json"))
    }


@contextmanager
def creating(cluster: Cluster, node: Node) -> Iterator[Sql]:
    """Iceberg has no defaults, keys or indexes, so only the columns carry over."""
    model = identifier("pg_temp", "gate_control_table")
    yield model
    columns = [(one.name, Sql(_IN_TRINO.get(one.type, one.type))) for one in columns_of(cluster.db, model) or []]
    cluster.db.execute("drop table {{ model }}", model=model)
    cluster.rows("create schema if not exists {{ schema }}", schema=identifier(node.database, node.schema))
    cluster.rows("create_table", table=node.relation, columns=columns)


@contextmanager
def adding_to(cluster: Cluster, feed: Feed, role: Role) -> Iterator[Feed]:
    """The rows that the copy gains go to the table in one commit."""
    db, node = cluster.db, feed.manifest if role == "manifest" else feed.completions
    if node is None or node.materialized:
        yield feed
        return
    columns = cluster.columns_of(node.relation)
    if columns is None:
        raise UsageError(f"{node.label} does not exist. Create it with `partition-gate init --create-control-tables`.")
    types, scratch = postgres_types(columns), Scratch(cluster, feed, f"adding to {node.relation}", node)
    with advisory_lock(db, f"adding to {node.relation}"):
        copy = cluster.to_ledger(Sql(f"select * from {node.relation}"), types)
        db.execute("warehouses/trino/mark_new_rows", table=copy)
        copied = replace(node, relation=copy)
        yield replace(feed, manifest=copied) if role == "manifest" else replace(feed, completions=copied)
        if lines := db.column("warehouses/trino/new_rows", table=copy, names=list(types)):
            written = [(column.name, Sql(column.type)) for column in columns if column.name in types]
            cluster.rows("insert_lines", table=node.relation, columns=written, lines=scratch.listed(lines))
            scratch.drop_all()
