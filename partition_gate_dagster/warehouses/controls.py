"""Reads the manifest and the completions in the ledger's session: the tables themselves, or copies of them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date

from psycopg2 import errorcodes

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.catalog import Column, columns_of, relation_exists
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.templates import Sql, identifier, render
from partition_gate_dagster.warehouses.columns import refuse_missing, types_of
from partition_gate_dagster.warehouses.fingerprint import row_hash

# Times and owners are left out of the manifest's digest: a view may compute them anew on each read.
_LINE = (Column("tenant_id", "text"), Column("business_date", "date"), Column("manifest_revision", "text"))
_MANIFEST_DIGEST = (*_LINE, Column("expected_row_count", "bigint"), Column("allow_empty", "boolean"))
_COMPLETIONS_DIGEST = (
    *_LINE,
    Column("producer_complete", "boolean"),
    Column("declared_row_count", "bigint"),
    Column("completed_at", "timestamp with time zone"),
)

# What the control columns are cast to. The others are read as text, which every type can be.
_CASTS = {
    "manifest": {
        "business_date": "date",
        "expected_row_count": "numeric",
        "allow_empty": "boolean",
        "manifest_created_at": "timestamptz",
        "delivery_deadline": "timestamptz",
    },
    "completions": {
        "business_date": "date",
        "producer_complete": "boolean",
        "declared_row_count": "numeric",
        "completed_at": "timestamptz",
    },
}


@dataclass(frozen=True)
class BatchColumn:
    """What gives a table's batch id, and its type."""

    sql: Sql
    type: str
    column: str | None = None

    def among(self, batch_ids: Collection[str]) -> Sql:
        """Compare in the column's own type where the ids allow it, so that an index on it is used."""
        native = all(is_canonical(batch_id, self.type) for batch_id in batch_ids)
        compared_as = Sql(self.type if native else "text")
        among = "{{ batch }}::{{ type }} = any({{ batch_ids }}::{{ type }}[])"
        return render(among, batch=self.sql, type=compared_as, batch_ids=sorted(batch_ids))


def is_canonical(text: str, type_name: str) -> bool:
    """Say whether the text is exactly how PostgreSQL prints some value of the type."""
    if type_name == "date":
        try:
            return date.fromisoformat(text).isoformat() == text
        except ValueError:
            return False
    patterns = {
        "integer": r"0|[1-9][0-9]{0,8}",
        "bigint": r"0|[1-9][0-9]{0,17}",
        "uuid": r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    }
    return type_name in patterns and bool(re.fullmatch(patterns[type_name], text))


@dataclass(frozen=True)
class ControlTable:
    relation: Sql
    columns: list[str]
    batch: BatchColumn
    kept: Sql
    # The columns of type `real`, of which a direct cast to numeric would keep only six digits.
    reals: Collection[str] = ()

    def number(self, name: str) -> Sql:
        return Sql(f"{identifier(name)}{'::text' if name in self.reals else ''}::numeric")

    def select(self, name: str, digested: Sequence[Column], batch_ids: Collection[str] | None, **values: object) -> Sql:
        return render(
            name,
            relation=self.relation,
            columns=self.columns,
            batch=self.batch.sql,
            scope=None if batch_ids is None else self.batch.among(batch_ids),
            kept=self.kept,
            number=self.number,
            line_hash=row_hash(digested),
            **values,
        )


@dataclass(frozen=True)
class Controls:
    manifest: ControlTable
    completions: ControlTable
    relations: list[Sql]
    totals: list[str]

    def declared(self, batch_ids: Collection[str] | None = None) -> Sql:
        return self.manifest.select("warehouses/declared.sql", _MANIFEST_DIGEST, batch_ids, totals=self.totals)

    def completed(self, batch_ids: Collection[str] | None = None) -> Sql:
        versioned = all("manifest_revision" in table.columns for table in (self.manifest, self.completions))
        return self.completions.select(
            "warehouses/completed.sql", _COMPLETIONS_DIGEST, batch_ids, states_revision=versioned
        )


def not_erased(db: Database, feed: Feed, tenant: Sql) -> Sql:
    """Return the condition on a tenant. It names nobody, so no erased name gets into a bundle's SQL."""
    values = {"feed": feed.name, "tenant": tenant}
    if relation_exists(db, Sql(f"{db.ledger}.erasure")) and db.value(
        "select 1 from {{ ledger }}.erasure where feed = {{ feed }}", **values
    ):
        return Sql(db.render("warehouses/not_erased.sql", **values).strip())
    return Sql("true")


def inspect_controls(db: Database, feed: Feed) -> Controls:
    """Read the catalog alone, so that it never waits for a loader."""
    manifest = _control_table(db, feed, feed.manifest, "manifest", "expected_row_count")
    if feed.completions:
        completions = _control_table(db, feed, feed.completions, "completions", "completed_at")
    else:
        completions = ControlTable(
            render("warehouses/no_completions.sql"), [], BatchColumn(identifier("batch_id"), "text"), Sql("true")
        )
    return Controls(manifest, completions, [node.relation for node in feed.controls], list(feed.settings.totals))


def _control_table(db: Database, feed: Feed, node: Node, role: str, own_column: str) -> ControlTable:
    types = types_of(columns_of(db, node.relation) or refuse_missing(feed, node, db.profile.address))
    casts = _CASTS[role]
    required = ["tenant_id", "business_date", own_column]
    if role == "manifest":
        required += feed.settings.totals
        casts = casts | dict.fromkeys(feed.settings.totals, "numeric")
    if feed.settings.batch is None:
        batch = BatchColumn(Sql("business_date::date"), "date")
    else:
        required.insert(0, "batch_id")
        batch = BatchColumn(identifier("batch_id"), types.get("batch_id", ""))
    if missing := [name for name in required if name not in types]:
        raise UsageError(
            f"The {role} table {node.label} lacks the column {', '.join(missing)}. Add it, or set "
            f"partition_gate.{role} in {feed.file} to a dbt model that maps your columns to these names."
        )
    for name, wanted in casts.items():
        if name in types and not _casts(db, types[name], wanted):
            raise UsageError(
                f"The {role} table {node.label} has {name} as {types[name]}, which cannot be read as {wanted}. "
                f"Set partition_gate.{role} in {feed.file} to a dbt model that converts it."
            )
    reals = [name for name, type_name in types.items() if type_name == "real"]
    return ControlTable(node.relation, list(types), batch, not_erased(db, feed, identifier("tenant_id")), reals)


def _casts(db: Database, type_name: str, wanted: str) -> bool:
    try:
        db.execute("select null::{{ type }}::{{ wanted }} where false", type=Sql(type_name), wanted=Sql(wanted))
    except WarehouseError as error:
        if error.code != errorcodes.CANNOT_COERCE:
            raise
        # A flag is read through its text, so any type of number can hold one as 0 or 1.
        return wanted == "boolean" and _casts(db, type_name, "numeric")
    return True
