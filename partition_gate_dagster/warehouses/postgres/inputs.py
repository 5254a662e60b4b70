"""A feed's landing table as it is now, and the queries that read it in the gate's terms."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from psycopg2 import errorcodes

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.catalog import Column, columns_of
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql, identifier, render
from partition_gate_dagster.warehouses.columns import (
    column_or_expression,
    no_column,
    refuse_missing,
    require_usable_columns,
)
from partition_gate_dagster.warehouses.controls import BatchColumn, not_erased
from partition_gate_dagster.warehouses.fingerprint import row_hash

_TIME_TYPES = ("timestamp with time zone", "timestamp without time zone", "date")
_FLAG_ADVICE = " Give a boolean column, or a condition such as `deleted_at is not null`."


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
            "warehouses/postgres/landed.sql",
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


def inspect_landing(
    db: Database, feed: Feed, reading: Callable[[], AbstractContextManager[None]] | None = None
) -> Landing:
    """Check the table against the feed's settings. `reading` opens the transaction, where a pin is held."""
    columns = columns_of(db, feed.landing.relation) or refuse_missing(feed, feed.landing, db.profile.address)
    names = [column.name for column in columns]
    settings = feed.settings
    require_usable_columns(feed, names)

    def resolve(key: str, written: str, wanted: str) -> tuple[Sql, str]:
        expression = column_or_expression(written, names)
        try:
            found = db.value(
                "warehouses/postgres/expression_type.sql",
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


def _require_comparable(db: Database, feed: Feed, name: str) -> None:
    try:
        db.execute("warehouses/postgres/compare_key.sql", column=identifier(name), relation=feed.landing.relation)
    except WarehouseError as error:
        if error.code != errorcodes.UNDEFINED_FUNCTION:
            raise
        raise UsageError(
            f"{feed.file}, feed `{feed.name}`, partition_gate.key: the gate cannot tell two values of `{name}` apart. "
            f"{error} Gate a view that casts it to text."
        ) from None
