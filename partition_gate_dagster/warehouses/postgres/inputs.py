"""A feed's landing and control tables as they are now, and the queries that read them in the gate's terms."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date

from psycopg2 import errorcodes

from partition_gate_dagster.errors import UsageError, suggest
from partition_gate_dagster.ledger.catalog import Column, columns_of
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.project.feed import Feed, Node
from partition_gate_dagster.templates import Sql, identifier, render
from partition_gate_dagster.warehouses.interface import GATE_COLUMNS
from partition_gate_dagster.warehouses.postgres.fingerprint import row_hash

_CURRENT_COLUMNS = ("_current_batch_id", "_batch_age", "_is_fallback")
_TIME_TYPES = ("timestamp with time zone", "timestamp without time zone", "date")
_FLAG_ADVICE = " Give a boolean column, or a condition such as `deleted_at is not null`."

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
        native = all(is_canonical(batch_id, self.type) for batch_id in batch_ids)
        compared_as = Sql(self.type if native else "text")
        return render(
            "warehouses/postgres/among_batches", batch=self.sql, type=compared_as, batch_ids=sorted(batch_ids)
        )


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
class Landing:
    relation: Sql
    columns: list[Column]
    batch: BatchColumn
    tenant: Sql
    business_date: Sql
    loaded_at: Sql
    # Its column, if it is one whose values sort as times do.
    loaded_at_column: str | None
    key: list[Column]
    totals: list[Sql]
    # The condition that leaves erased tenants out.
    kept: Sql
    # The condition that leaves `deleted` rows out, if the feed has that setting.
    not_deleted: Sql | None

    def landed(self, batch_ids: Collection[str] | None, covered: Sequence[Column] | None = None) -> Sql:
        """Select the rows of those batches, or of all. They have a hash if `covered` says of what."""
        hashed = {column.name for column in covered or self.columns}
        return render(
            "warehouses/postgres/landed",
            landing=self,
            scope=self.scope(batch_ids),
            row_hash=row_hash(covered) if covered else None,
            uncovered=[identifier(column.name) for column in self.columns if column.name not in hashed],
        )

    def scope(self, batch_ids: Collection[str] | None) -> Sql:
        """Return the condition that a row has landed in one of those batches, or in any."""
        present = self.scope_with_deleted(batch_ids)
        if self.not_deleted is None:
            return present
        # `case` fixes the order, so that a flag which cannot be read fails only its own batch.
        return Sql(f"{present} and case when {present} then {self.not_deleted} end")

    def scope_with_deleted(self, batch_ids: Collection[str] | None) -> Sql:
        return self.kept if batch_ids is None else Sql(f"{self.batch.among(batch_ids).strip()} and {self.kept}")


@dataclass(frozen=True)
class ControlTable:
    relation: Sql
    columns: list[str]
    batch: BatchColumn
    kept: Sql

    def select(self, name: str, digested: Sequence[Column], batch_ids: Collection[str] | None, **values: object) -> Sql:
        return render(
            name,
            relation=self.relation,
            columns=self.columns,
            batch=self.batch.sql,
            scope=None if batch_ids is None else self.batch.among(batch_ids),
            kept=self.kept,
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
        return self.manifest.select("warehouses/postgres/declared", _MANIFEST_DIGEST, batch_ids, totals=self.totals)

    def completed(self, batch_ids: Collection[str] | None = None) -> Sql:
        versioned = all("manifest_revision" in table.columns for table in (self.manifest, self.completions))
        return self.completions.select(
            "warehouses/postgres/completed", _COMPLETIONS_DIGEST, batch_ids, states_revision=versioned
        )


def not_erased(db: Database, feed: Feed, tenant: Sql) -> Sql:
    """Return the condition on a tenant. It names nobody, so no erased name gets into a bundle's SQL."""
    values = {"feed": feed.name, "tenant": tenant}
    erasures = f"{db.ledger}.erasure"
    if db.value("ledger/relation_exists", relation=erasures) and db.value(
        "select 1 from {{ ledger }}.erasure where feed = {{ feed }}", **values
    ):
        return Sql(db.render("warehouses/postgres/not_erased", **values).strip())
    return Sql("true")


def inspect_controls(db: Database, feed: Feed) -> Controls:
    """Read the catalog alone, so that it never waits for a loader."""
    manifest = _control_table(db, feed, feed.manifest, "manifest", "expected_row_count")
    if feed.completions:
        completions = _control_table(db, feed, feed.completions, "completions", "completed_at")
    else:
        completions = ControlTable(
            render("warehouses/postgres/no_completions"), [], BatchColumn(identifier("batch_id"), "text"), Sql("true")
        )
    return Controls(manifest, completions, [node.relation for node in feed.controls], list(feed.settings.totals))


def inspect_landing(
    db: Database, feed: Feed, reading: Callable[[], AbstractContextManager[None]] | None = None
) -> Landing:
    """Check the table against the feed's settings. `reading` opens the transaction, where a pin is held."""
    columns = _columns(db, feed, feed.landing, "landing")
    names = [column.name for column in columns]
    settings = feed.settings
    require_usable_columns(feed, names)

    def resolve(key: str, written: str, wanted: str) -> tuple[Sql, str]:
        expression = column_or_expression(written, names)
        try:
            found = db.value(
                "warehouses/postgres/expression_type",
                expression=expression,
                relation=feed.landing.relation,
                wanted=Sql(wanted),
            )
        except WarehouseError as error:
            if error.code is None or error.code[:2] not in ("22", "42", "0A", "3F"):
                raise
            if error.code == "42703" and written.isidentifier():
                raise UsageError(no_column(feed, key, written, names)) from None
            raise UsageError(
                f"{feed.file}, feed `{feed.name}`, {key}: cannot read `{written}` from {feed.landing.label} "
                f"as {wanted}. {error}{_FLAG_ADVICE if wanted == 'boolean' else ''}"
            ) from None
        return expression, found

    with reading() if reading else db.snapshot([feed.landing.relation], settings.timezone):
        tenant, _ = resolve("partition_gate.tenant", settings.tenant, "text")
        business_date, date_type = resolve("partition_gate.business_date", settings.business_date, "date")
        loaded_at, time_type = resolve("loaded_at_field", feed.loaded_at, "timestamptz")
        if settings.batch is None:
            plain = settings.business_date in names and date_type == "date"
            batch = BatchColumn(Sql(f"{business_date}::date"), "date", settings.business_date if plain else None)
        else:
            expression, batch_type = resolve("partition_gate.batch", settings.batch, "text")
            batch = BatchColumn(expression, batch_type, settings.batch if settings.batch in names else None)
        totals = [resolve(f"partition_gate.totals.{name}", sql, "numeric")[0] for name, sql in settings.totals.items()]
        deleted = settings.deleted and resolve("partition_gate.deleted", settings.deleted, "boolean")[0]
        for name in settings.key:
            _require_comparable(db, feed, name)
    key = [column for column in columns if column.name in settings.key]
    return Landing(
        feed.landing.relation,
        columns,
        batch,
        tenant,
        business_date,
        loaded_at,
        feed.loaded_at if feed.loaded_at in names and time_type in _TIME_TYPES else None,
        key,
        totals,
        not_erased(db, feed, tenant),
        Sql(f"{deleted}::boolean is not true") if deleted else None,
    )


def column_or_expression(written: str, names: Collection[str]) -> Sql:
    """Return the SQL for a setting that may be either. The line break ends any comment in an expression."""
    return identifier(written) if written in names else Sql(f"({written}\n)")


def require_usable_columns(feed: Feed, names: list[str]) -> None:
    if taken := [name for name in names if name in GATE_COLUMNS + _CURRENT_COLUMNS]:
        raise UsageError(
            f"{feed.landing.label} has a column `{taken[0]}`, a name that the gate needs. "
            "Gate a view that gives it another."
        )
    for name in feed.settings.key:
        if name not in names:
            raise UsageError(no_column(feed, "partition_gate.key", name, names))


def _require_comparable(db: Database, feed: Feed, name: str) -> None:
    try:
        db.execute("warehouses/postgres/compare_key", column=identifier(name), relation=feed.landing.relation)
    except WarehouseError as error:
        if error.code != errorcodes.UNDEFINED_FUNCTION:
            raise
        raise UsageError(
            f"{feed.file}, feed `{feed.name}`, partition_gate.key: the gate cannot tell two values of `{name}` apart. "
            f"{error} Gate a view that casts it to text."
        ) from None


def _columns(db: Database, feed: Feed, node: Node, role: str) -> list[Column]:
    columns = columns_of(db, node.relation)
    if columns is None:
        raise UsageError(no_table(feed, node, role, db.profile.address))
    return columns


def no_table(feed: Feed, node: Node, role: str, address: str) -> str:
    remedy = f"Build it with `dbt build --select +{node.name}`" if node.materialized else "Create it"
    return (
        f"The {role} table {node.label} of feed `{feed.name}` does not exist in {address}. "
        f"{remedy}, or correct its name in {feed.file}."
    )


def _control_table(db: Database, feed: Feed, node: Node, role: str, own_column: str) -> ControlTable:
    types = {column.name: column.type for column in _columns(db, feed, node, role)}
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
    return ControlTable(node.relation, list(types), batch, not_erased(db, feed, identifier("tenant_id")))


def _casts(db: Database, type_name: str, wanted: str) -> bool:
    try:
        db.execute("warehouses/postgres/casts", type=Sql(type_name), wanted=Sql(wanted))
    except WarehouseError as error:
        if error.code != errorcodes.CANNOT_COERCE:
            raise
        # A flag is read through its text, so any type of number can hold one as 0 or 1.
        return wanted == "boolean" and _casts(db, type_name, "numeric")
    return True


def no_column(feed: Feed, key: str, name: str, names: list[str]) -> str:
    return (
        f"{feed.file}, feed `{feed.name}`, {key}: {feed.landing.label} has no column `{name}`. {suggest(name, names)}"
    )
