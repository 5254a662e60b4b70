"""Keeps the published table's columns, and the views beside it, in step with the feed."""

from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.ledger.catalog import Column, columns_of
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project.digests import digest
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.postgres.inputs import GATE_COLUMNS, Controls, Landing

_VIEW_MARK = "Kept by Partition Gate."


def check_published_table(db: Database, feed: Feed) -> None:
    """Refuse a table that is not the gate's, and notice one that has lost its rows."""
    columns = columns_of(db, feed.published.relation)
    if columns is not None and not {column.name for column in columns}.issuperset(GATE_COLUMNS):
        raise UsageError(
            f"{feed.published.label} exists, and is not a table that the gate made. "
            f"Move it away, or set another partition_gate.publish_as in {feed.file}."
        )
    if columns is None or not has_rows(db, feed):
        db.execute("warehouses/postgres/forget_emptied", feed=feed.name)


def has_rows(db: Database, feed: Feed) -> bool:
    return bool(db.value("warehouses/postgres/has_rows", published=feed.published.relation))


def column_conflicts(db: Database, feed: Feed, landing: Landing) -> list[str]:
    """Name each published column that the landing table has dropped or retyped. Nothing is ever cast."""
    stale = _stale_columns(db, feed, landing)
    if not stale or not has_rows(db, feed):
        return []
    types = {column.name: column.type for column in landing.columns}
    return [
        f"Column {column.name} is {column.type} in {feed.published.label}, but "
        + (f"{types[column.name]} in" if column.name in types else "is gone from")
        + f" {feed.landing.label}. Restore it; or drop view {feed.published.label}_current, "
        "alter the published table to match, and run again."
        for column in stale
    ]


def align_columns(db: Database, feed: Feed, landing: Landing) -> None:
    """Add the landing table's new columns. A table that holds no rows yet also follows any other change."""
    if conflicts := column_conflicts(db, feed, landing):
        raise GateError(conflicts[0])
    dropped = _stale_columns(db, feed, landing)
    kept = {column.name for column in _columns(db, feed) if column not in dropped}
    added = [(column.name, Sql(column.type)) for column in landing.columns if column.name not in kept]
    if added or dropped:
        db.alter(
            "warehouses/postgres/alter_columns",
            published=feed.published.relation,
            current=feed.published.beside("_current"),
            added=added,
            dropped=dropped,
        )


def keep_views(db: Database, feed: Feed, controls: Controls) -> None:
    """Create `_status` and `_current`, or redefine them if they are out of date. Readers of the table read them."""
    status, current = feed.published.beside("_status"), feed.published.beside("_current")
    _keep_view(db, feed, status, db.render("warehouses/postgres/status_view", view=status, feed=feed.name))
    definition = db.render(
        "warehouses/postgres/current_view",
        view=current,
        feed=feed.name,
        settings=feed.settings,
        published=feed.published.relation,
        columns=_columns(db, feed),
        declared_batches=feed.published.beside("_batches"),
        declared_batches_query=db.render("warehouses/postgres/declared_batches", declared=controls.declared()).text,
    )
    _keep_view(db, feed, current, definition)


def _keep_view(db: Database, feed: Feed, view: Sql, definition: Sql) -> None:
    comment = f"{_VIEW_MARK} Definition {digest(definition)}."
    found = db.value("warehouses/postgres/describe_view", view=view.text)
    if found != comment:
        if not (found or "").startswith(_VIEW_MARK) and columns_of(db, view) is not None:
            raise GateError(f"{view} exists, and is not a view that the gate made. Move it away, and run again.")
        db.alter("warehouses/postgres/define_view", view=view, definition=definition, comment=comment)
    for reader in db.rows(
        "warehouses/postgres/readers_out_of_step", published=feed.published.relation.text, view=view.text
    ):
        db.execute("warehouses/postgres/share_view", view=view, **reader)


def _columns(db: Database, feed: Feed) -> list[Column]:
    return columns_of(db, feed.published.relation) or []


def _stale_columns(db: Database, feed: Feed, landing: Landing) -> list[Column]:
    types = {column.name: column.type for column in landing.columns}
    return [
        column
        for column in _columns(db, feed)
        if column.name not in GATE_COLUMNS and not column.generated and types.get(column.name) != column.type
    ]
