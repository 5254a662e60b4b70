"""Creates and adds to the manifest and the completions, by way of a copy in the ledger's session."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.catalog import Column, columns_of
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.templates import Sql, identifier
from partition_gate_dagster.warehouses.interface import Role
from partition_gate_dagster.warehouses.remote.copies import fetch
from partition_gate_dagster.warehouses.remote.engine import Engine
from partition_gate_dagster.warehouses.remote.scratch import CannotDropError, Scratch


def ledger_types(engine: Engine, columns: Sequence[Column]) -> dict[str, str]:
    return {column.name: type_name for column in columns if (type_name := engine.ledger_type(column))}


@contextmanager
def creating(engine: Engine, node: Node) -> Iterator[Sql]:
    """Only the columns carry over, and no default, key or index."""
    model = identifier("pg_temp", "gate_control_table")
    yield model
    columns = [(column.name, engine.own_type(column.type)) for column in columns_of(engine.db, model) or []]
    engine.db.execute("drop table {{ model }}", model=model)
    engine.rows("create schema if not exists {{ schema }}", schema=identifier(node.database, node.schema))
    engine.rows("create_table.sql", table=node.relation, columns=columns)


@contextmanager
def adding_to(engine: Engine, feed: Feed, role: Role) -> Iterator[Feed]:
    """The rows that the copy gains go to the table in one commit."""
    db, node = engine.db, feed.manifest if role == "manifest" else feed.completions
    if node is None or node.materialized:
        yield feed
        return
    columns = engine.columns_of(node.relation)
    if columns is None:
        raise UsageError(f"{node.label} does not exist. Create it with `partition-gate init --create-control-tables`.")
    types, scratch = ledger_types(engine, columns), Scratch(engine, feed, f"adding to {node.relation}", node)
    with advisory_lock(db, f"adding to {node.relation}"):
        copy = fetch(engine, Sql(f"select * from {node.relation}"), types).load(db)
        db.execute(
            "alter table {{ table }} add column gate_is_new boolean default false;"
            " alter table {{ table }} alter column gate_is_new set default true",
            table=copy,
        )
        copied = replace(node, relation=copy)
        yield replace(feed, manifest=copied) if role == "manifest" else replace(feed, completions=copied)
        if lines := db.column("warehouses/remote/new_rows.sql", table=copy, names=list(types)):
            written = [(column.name, Sql(column.type)) for column in columns if column.name in types]
            engine.rows("insert_lines.sql", table=node.relation, columns=written, lines=scratch.listed(lines))
            # The lines are in, so the command has succeeded.
            with suppress(CannotDropError):
                scratch.drop_all()
