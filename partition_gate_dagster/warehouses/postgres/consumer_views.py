"""The views beside the published table. Whoever reads the table reads them, and sees no more through them."""

import re
from typing import Any

from partition_gate_dagster.errors import GateError, UsageError
from partition_gate_dagster.ledger.catalog import columns_of
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project.digests import digest
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql, identifier
from partition_gate_dagster.warehouses.controls import Controls

_VIEW_MARK = "Kept by Partition Gate."
_PUBLISHED_BY = "Published by the ledger in schema "


def keep_views(db: Database, feed: Feed, controls: Controls) -> None:
    published = feed.published
    status, current, chosen = published.beside("_status"), published.beside("_current"), published.beside("_chosen")
    values: dict[str, Any] = {"feed": feed.name, "settings": feed.settings, "published": published.relation}
    keep_visible_view(db, feed)
    # A ledger that was renamed to make room for a restored one takes the view along.
    astray = _ledger_of_status(db, feed) != db.profile.ledger_schema
    _keep(
        db, status, "warehouses/postgres/status_view.sql", anew=astray, **values, visible=published.beside("_visible")
    )
    _share(db, feed, status)

    batches = published.beside("_batches")
    # With no database in the name, so that the function still works in a renamed or restored one.
    manifest = identifier(*db.value("select parse_ident({{ name }})", name=feed.manifest.relation.text)[-2:])
    lines = db.render("warehouses/postgres/declared_batches.sql", **values, manifest=manifest, table=controls.manifest)
    _keep(
        db,
        current,
        "warehouses/postgres/current_view.sql",
        **values,
        columns=columns_of(db, published.relation),
        declared_batches=batches,
        declared_batches_body=lines.text,
        chosen=chosen,
        chosen_body=db.render("ledger/current_batch.sql", **values, declared_batches=batches).text,
    )
    _share(db, feed, current)
    for role in db.column("warehouses/postgres/lacking_execute.sql", view=current.text, function=f"{chosen}()"):
        db.execute("grant execute on function {{ chosen }}() to {{ role | identifier }}", chosen=chosen, role=role)


def keep_visible_view(db: Database, feed: Feed) -> None:
    _keep(
        db, feed.published.beside("_visible"), "warehouses/postgres/visible_view.sql", published=feed.published.relation
    )


def write_mark(db: Database, feed: Feed, publication_id: int) -> None:
    """The mark is on a view, not the table, because a comment would wait for a vacuum."""
    db.execute(
        "comment on column {{ view }}.tenant_id is {{ mark }}; comment on column {{ view }}.business_date is {{ by }}",
        view=feed.published.beside("_visible"),
        mark=f"As of publication {publication_id}.",
        by=_PUBLISHED_BY + db.profile.ledger_schema,
    )


def read_mark(db: Database, feed: Feed) -> int | None:
    mark = db.value("select col_description(to_regclass({{ view }}), 1)", view=feed.published.beside("_visible").text)
    found = re.fullmatch(r"As of publication (\d+)\.", mark or "")
    return int(found[1]) if found else None


def require_own_ledger(db: Database, feed: Feed) -> None:
    """Refuse a table that another target's ledger publishes. This one would take it for a restore, and undo rulings.

    A table belongs to the ledger that its `_status` reads. Restoring a ledger may drop that view, so each publication
    also leaves the ledger's name in a comment.
    """
    published = feed.published
    status, visible = published.beside("_status"), published.beside("_visible")
    comment = db.value("select col_description(to_regclass({{ view }}), 2)", view=visible.text) or ""
    named = [_ledger_of_status(db, feed) or "", comment.removeprefix(_PUBLISHED_BY)]
    owners = [schema for schema in named if schema.endswith("_partition_gate")]
    if owners and db.profile.ledger_schema not in owners:
        raise UsageError(
            f"{published.label} belongs to the ledger in schema {owners[0]}, but target `{db.profile.target}` keeps "
            f"its own in {db.profile.ledger_schema}. Have `generate_schema_name` give each target its own table, or "
            f"use the other target. To hand the table over to this ledger, which knows nothing of the other's "
            f"withdrawals and erasures, run `drop view if exists {status}, {visible}`."
        )


def _ledger_of_status(db: Database, feed: Feed) -> str | None:
    schema: str | None = db.value("warehouses/postgres/status_ledger.sql", view=feed.published.beside("_status").text)
    return schema


def _keep(db: Database, view: Sql, template: str, *, anew: bool = False, **values: object) -> None:
    """Define the view, unless its comment says that it has this definition."""
    definition = db.render(template, view=view, **values)
    comment = f"{_VIEW_MARK} Definition {digest(definition)}."
    found = db.value("select obj_description(to_regclass({{ view }}), 'pg_class')", view=view.text)
    if found == comment and not anew:
        return
    if not (found or "").startswith(_VIEW_MARK) and columns_of(db, view) is not None:
        raise GateError(f"{view} exists, and is not a view that the gate made. Move it away, and run again.")
    db.alter(
        "{{ definition }} comment on view {{ view }} is {{ said }}", view=view, definition=definition, said=comment
    )


def _share(db: Database, feed: Feed, view: Sql) -> None:
    table = feed.published.relation.text
    for reader in db.rows("warehouses/postgres/readers_out_of_step.sql", published=table, view=view.text):
        db.execute("warehouses/postgres/share_view.sql", view=view, **reader)
