"""A feed's landing table, checked against its settings, and the queries that read it in the gate's terms."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.templates import Sql, identifier
from partition_gate_dagster.warehouses import fingerprint
from partition_gate_dagster.warehouses.columns import no_column, require_usable_columns
from partition_gate_dagster.warehouses.trino.cluster import Cluster, TrinoError
from partition_gate_dagster.warehouses.trino.partitions import Placing, among_batches
from partition_gate_dagster.warehouses.trino.sql_text import render

_EXACT_NUMBERS = ("tinyint", "smallint", "integer", "bigint", "decimal")


@dataclass(frozen=True)
class Landing:
    columns: list[Column]
    placing: Placing
    batch_type: str
    loaded_at: Sql
    loaded_at_type: str
    key: list[Column]
    totals: list[Sql]
    deleted: Sql | None

    def among(self, batch_ids: Collection[str]) -> Sql:
        return among_batches(self.placing.batch, self.batch_type, batch_ids)


def in_the_feeds_zone(table: Sql, columns: Sequence[Column], feed: Feed) -> Sql:
    """Iceberg gives every instant in UTC, and Trino takes a value's date in the value's zone, not the session's."""
    zoned = [column.name for column in columns if column.base_type == "timestamp with time zone"]
    return render(
        "in_zone",
        table=table,
        columns=columns,
        zoned=[] if feed.settings.timezone == "UTC" else zoned,
        timezone=feed.settings.timezone,
        alias=feed.landing.identifier,
    )


def row_hash(columns: Sequence[Column]) -> Sql:
    """A row's hash, as the census model has it."""
    return fingerprint.row_hash(columns, "trino")


def inspect_landing(cluster: Cluster, feed: Feed, table: Sql, columns: list[Column]) -> Landing:
    settings, names = feed.settings, [column.name for column in columns]
    require_usable_columns(feed, names)
    # Each setting as it is written, and the type that it must be able to give.
    wanted = {
        "partition_gate.tenant": (settings.tenant, "varchar"),
        "partition_gate.business_date": (settings.business_date, "date"),
        "loaded_at_field": (feed.loaded_at, "timestamp(6) with time zone"),
        **({"partition_gate.batch": (settings.batch, "varchar")} if settings.batch else {}),
        **({"partition_gate.deleted": (settings.deleted, "boolean")} if settings.deleted else {}),
        **{f"partition_gate.totals.{name}": (sql, "decimal") for name, sql in settings.totals.items()},
    }
    # The line break ends any comment in the expression.
    sql = {
        key: identifier(written) if written in names else Sql(f"({written}\n)") for key, (written, _) in wanted.items()
    }

    def describe(keys: Collection[str], hashed: Sequence[Column]) -> list[Column]:
        casts = [(sql[key], Sql(wanted[key][1])) for key in keys]
        rows = in_the_feeds_zone(table, columns, feed)
        return cluster.describe(render("try_settings", casts=casts, row_hash=hashed and row_hash(hashed), rows=rows))

    def complaint(keys: Collection[str], hashed: Sequence[Column]) -> TrinoError | None:
        try:
            describe(keys, hashed)
        except TrinoError as error:
            if not error.is_in_the_sql:
                raise
            return error
        return None

    try:
        types = dict(zip(wanted, describe(wanted, columns), strict=False))
    except TrinoError:
        # One statement tries them all. Only if it fails is each tried alone, to name the one at fault.
        for key, (written, type_name) in wanted.items():
            if error := complaint([key], []):
                if error.code == "COLUMN_NOT_FOUND" and written.isidentifier():
                    raise UsageError(no_column(feed, key, written, names)) from None
                raise UsageError(
                    f"{feed.file}, feed `{feed.name}`, {key}: cannot read `{written}` from {feed.landing.label} "
                    f"as {type_name}. {error}"
                ) from None
        for column in columns:
            if error := complaint([], [column]):
                raise UsageError(
                    f"The gate cannot fingerprint column `{column.name}` of {feed.landing.label}. {error} "
                    "Land it as columns of its own, or as text."
                ) from None
        raise
    totals = [key for key in wanted if key.startswith("partition_gate.totals.")]
    for key in totals:
        if types[key].base_type not in _EXACT_NUMBERS:
            raise UsageError(
                f"{feed.file}, feed `{feed.name}`, {key}: `{wanted[key][0]}` is a {types[key].type}, which Trino "
                "cannot sum exactly. Cast it to a decimal of the scale that you need."
            )
    business_date = sql["partition_gate.business_date"]
    batch, batch_type = Sql(f"cast({business_date} as date)"), "date"
    if settings.batch:
        batch, batch_type = sql["partition_gate.batch"], types["partition_gate.batch"].type
    return Landing(
        columns,
        Placing(batch, sql["partition_gate.tenant"], business_date),
        batch_type,
        sql["loaded_at_field"],
        types["loaded_at_field"].base_type,
        [column for column in columns if column.name in settings.key],
        [sql[key] for key in totals],
        sql.get("partition_gate.deleted"),
    )
