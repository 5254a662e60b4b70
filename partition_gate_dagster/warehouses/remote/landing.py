"""A feed's landing table, checked against its settings, and the SQL that reads it in the gate's terms."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.columns import column_or_expression, no_column, require_usable_columns
from partition_gate_dagster.warehouses.fingerprint import row_hash
from partition_gate_dagster.warehouses.remote.days import day_ranges, timestamp_behind
from partition_gate_dagster.warehouses.remote.engine import Engine, EngineError
from partition_gate_dagster.warehouses.remote.partitions import Placing, among_batches, placing_by

_TOTALS = "partition_gate.totals."


@dataclass(frozen=True)
class Landing:
    engine: Engine
    feed: Feed
    columns: list[Column]
    placing: Placing
    batch_type: str
    # The timestamp column from which the batch is worked out, if it is.
    batch_time: Column | None
    loaded_at: Sql
    loaded_at_type: str
    key: list[Column]
    totals: list[Sql]
    deleted: Sql | None

    def rows(self, table: Sql, batch_ids: Collection[str] = ()) -> Sql:
        """Return the table as a relation in the feed's zone. If batches are given, others' rows may be left out."""
        return in_the_feeds_zone(self.engine, self.feed, table, self.columns, self._on_the_days_of(batch_ids))

    def among(self, batch_ids: Collection[str]) -> Sql:
        among, days = (
            among_batches(self.engine, self.placing.batch, self.batch_type, batch_ids),
            self._on_the_days_of(batch_ids),
        )
        if days and self.batch_type == "date":
            # dbt's freshness check puts this condition on the table itself, whose times are not in the feed's zone.
            day = self.engine.render("day_of.sql", column=self.batch_time, timezone=self.feed.settings.timezone)
            among = among_batches(self.engine, day, "date", batch_ids)
        return Sql(f"{among} and {days}") if days else among

    def _on_the_days_of(self, batch_ids: Collection[str]) -> Sql | None:
        """A warehouse skips files by a range of a column's values, and not by an expression over it."""
        if self.batch_time is None or not (ranges := day_ranges(batch_ids)):
            return None
        return self.engine.render(
            "on_days.sql", column=self.batch_time, ranges=ranges, timezone=self.feed.settings.timezone
        )


def in_the_feeds_zone(
    engine: Engine, feed: Feed, table: Sql, columns: Sequence[Column], where: Sql | None = None
) -> Sql:
    values = {"timezone": feed.settings.timezone, "alias": feed.landing.identifier}
    return engine.render("in_zone.sql", table=table, columns=columns, where=where, **values)


def inspect_landing(engine: Engine, feed: Feed, table: Sql, columns: list[Column]) -> Landing:
    settings, names = feed.settings, [column.name for column in columns]
    require_usable_columns(feed, names)
    engine.require_exact(feed, columns, {})
    # Each setting as it is written, and the type that it must be able to give.
    wanted = {
        "partition_gate.tenant": (settings.tenant, "text"),
        "partition_gate.business_date": (settings.business_date, "date"),
        "loaded_at_field": (feed.loaded_at, "timestamp with time zone"),
        **({"partition_gate.batch": (settings.batch, "text")} if settings.batch else {}),
        **({"partition_gate.deleted": (settings.deleted, "boolean")} if settings.deleted else {}),
        **{_TOTALS + name: (sql, "numeric") for name, sql in settings.totals.items()},
    }
    sql = {key: column_or_expression(written, names) for key, (written, _) in wanted.items()}
    types = _try_settings(engine, feed, table, columns, wanted)
    engine.require_exact(feed, [], {name: types[_TOTALS + name] for name in settings.totals})
    business_date = sql["partition_gate.business_date"]
    batch, batch_type = Sql(f"cast({business_date} as date)"), "date"
    if settings.batch:
        batch, batch_type = sql["partition_gate.batch"], types["partition_gate.batch"].type
    return Landing(
        engine,
        feed,
        columns,
        placing_by(engine, batch, sql["partition_gate.tenant"], business_date),
        batch_type,
        timestamp_behind(settings.batch or settings.business_date, columns),
        sql["loaded_at_field"],
        types["loaded_at_field"].base_type,
        [column for column in columns if column.name in settings.key],
        [sql[_TOTALS + name] for name in settings.totals],
        sql.get("partition_gate.deleted"),
    )


def _try_settings(
    engine: Engine, feed: Feed, table: Sql, columns: list[Column], wanted: dict[str, tuple[str, str]]
) -> dict[str, Column]:
    """Return each setting's type. One statement tries them all; if it fails, each is tried alone, to name it."""
    names, rows = [column.name for column in columns], in_the_feeds_zone(engine, feed, table, columns)

    def describe(keys: Collection[str], hashed: Sequence[Column]) -> list[Column]:
        casts = [(column_or_expression(wanted[key][0], names), engine.own_type(wanted[key][1])) for key in keys]
        hashing = row_hash(hashed, engine.adapter) if hashed else None
        return engine.describe(engine.render("try_settings.sql", casts=casts, row_hash=hashing, rows=rows))

    def complaint(keys: Collection[str], hashed: Sequence[Column]) -> EngineError | None:
        try:
            describe(keys, hashed)
        except EngineError as error:
            if not error.is_in_the_sql:
                raise
            return error
        return None

    try:
        return dict(zip(wanted, describe(wanted, columns), strict=False))
    except EngineError:
        for key, (written, type_name) in wanted.items():
            if error := complaint([key], []):
                if error.cause == "no column" and written.isidentifier():
                    raise UsageError(no_column(feed, key, written, names)) from None
                raise UsageError(
                    f"{feed.file}, feed `{feed.name}`, {key}: cannot read `{written}` from {feed.landing.label} "
                    f"as {engine.own_type(type_name)}. {error}"
                ) from None
        for column in columns:
            if error := complaint([], [column]):
                raise UsageError(cannot_fingerprint(feed, column, str(error))) from None
        raise


def cannot_fingerprint(feed: Feed, column: Column, why: str) -> str:
    return (
        f"The gate cannot fingerprint column `{column.name}` of {feed.landing.label}. {why} "
        "Land it as columns of its own, or as text."
    )
