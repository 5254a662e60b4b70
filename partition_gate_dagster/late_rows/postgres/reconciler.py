"""Finds the two relations in PostgreSQL's catalog, and runs the statements of `sql/` over them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import IO

from psycopg2 import errorcodes

from partition_gate_dagster.errors import UsageError, suggest
from partition_gate_dagster.late_rows.comparison import Comparison, Pair, Relation, are_comparable, name_parts, unquoted
from partition_gate_dagster.late_rows.reconciliation import PERCENTILES, SAMPLES, DateCount, Reconciliation, Surplus
from partition_gate_dagster.ledger.catalog import columns_of
from partition_gate_dagster.ledger.database import Database, Row, WarehouseError
from partition_gate_dagster.ledger.locks import advisory_lock
from partition_gate_dagster.project.columns import TableColumn
from partition_gate_dagster.templates import Sql, identifier

_USERS_FAULTS = (errorcodes.CLASS_DATA_EXCEPTION, errorcodes.CLASS_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION)


class PostgresReconciler:
    def __init__(self, db: Database, comparison: Comparison) -> None:
        self._db = db
        raw, model = _relation(db, comparison.raw, "--raw"), _relation(db, comparison.model, "--model")
        self.pair = Pair(comparison, raw, model)

    def reconcile(self, keys: IO[bytes] | None) -> Reconciliation:
        db, pair = self._db, self.pair
        pieces = _Pieces(db, pair)
        try:
            with db.snapshot([pair.raw.sql, pair.model.sql], pair.comparison.timezone):
                db.execute("late_rows/postgres/reconciling_settings.sql")
                if keys:
                    db.copy("late_rows/postgres/export_missing.sql", keys, pair=pieces)
                (row,) = db.rows("late_rows/postgres/reconcile.sql", pair=pieces, samples=SAMPLES)
                row["by_date"] = _with_raw_rows(db, pieces, row["by_date"], row.pop("span"))
                if pair.comparison.both_ways:
                    row["surplus"] = Surplus(
                        **db.rows("late_rows/postgres/surplus.sql", pair=pieces, samples=SAMPLES)[0]
                    )
        except WarehouseError as error:
            if (error.code or "").startswith(_USERS_FAULTS):
                raise pair.refusal(error) from None
            raise
        lateness = dict(zip(PERCENTILES, row.pop("lateness") or (), strict=False))
        return Reconciliation(pair.raw.label, pair.model.label, pair.key_names, lateness_seconds=lateness, **row)

    def repair_lock(self, on_wait: Callable[[], None]) -> AbstractContextManager[None]:
        return advisory_lock(self._db, f"repair {self.pair.model.sql}", on_wait)

    def session_timezone(self) -> str:
        # The zone that the user's own dbt commands get. A repaired row must be computed as its neighbours were.
        return str(self._db.value("select reset_val from pg_settings where name = 'TimeZone'"))


class _Pieces:
    """A pair as the templates print it."""

    def __init__(self, db: Database, pair: Pair) -> None:
        self.raw, self.model, self.where, self.key_names = pair.raw.sql, pair.model.sql, pair.where, pair.key_names
        self.nullable_key = db.value(
            "late_rows/postgres/may_hold_nulls.sql", relation=pair.raw.sql.text, columns=pair.key_names
        )
        self.raw_keys, self.model_keys = (
            Sql(", ".join(both[side].sql + _cast(*both) for both in pair.keys)) for side in (0, 1)
        )
        self.aliases = Sql(", ".join(pair.aliases))
        self.aliases_as_text = Sql(", ".join(f"{alias}::text" for alias in pair.aliases))
        self.aliases_of_absent = Sql(", ".join(f"absent.{alias}" for alias in pair.aliases))
        self.same_key = Sql(" and ".join(f"held.{alias} = delivered.{alias}" for alias in pair.aliases))
        self.event_time, self.loaded_at = pair.event_time.sql, pair.loaded_at.sql
        self.model_event_time = pair.model_event_time and pair.model_event_time.sql
        self.model_loaded_at = pair.model_loaded_at and pair.model_loaded_at.sql


def _cast(ours: TableColumn, theirs: TableColumn) -> str:
    """Text is compared by its bytes, which is quick and fits any two collations."""
    is_text = ours.type.startswith(("text", "character varying"))
    return "" if are_comparable(ours, theirs) and not is_text else '::text collate "C"'


def _with_raw_rows(db: Database, pair: _Pieces, lacking: list[Row], span: list[str | None]) -> list[DateCount]:
    if not lacking:
        return []
    dates = [day["date"] for day in lacking if day["date"]]
    undated = len(dates) < len(lacking)
    counts = db.rows("late_rows/postgres/count_raw_keys.sql", pair=pair, dates=dates, span=span, undated=undated)
    raw_rows = {count["date"]: count["raw_rows"] for count in counts}
    return [
        DateCount.of(
            day["date"],
            raw_rows.get(day["date"]),
            day["model_rows"] if pair.model_event_time else None,
            day["missing_rows"],
        )
        for day in lacking
    ]


def _relation(db: Database, written: str, flag: str) -> Relation:
    """Find a relation as PostgreSQL reads its name, or else as it is spelt. The target's schema comes first."""
    parts, database = name_parts(written, flag), db.profile.parameters["dbname"]
    if len(parts) == 3 and database not in (unquoted(parts[0]), parts[0].lower()):
        raise UsageError(f"{flag}: `{written}` is not in the profile's database, {db.profile.address}.")
    folded = [unquoted(part) if part[0] == '"' else part.lower() for part in parts[-2:]]
    names = [folded, [unquoted(part) for part in parts[-2:]]]
    in_target = [[db.profile.schema, *name] for name in names if len(name) == 1]
    spellings = [identifier(*name).text for name in (*in_target, *names)]
    found = db.rows("late_rows/postgres/find_relation.sql", spellings=spellings)
    if not found:
        nearest = suggest(written, db.column("late_rows/postgres/list_relations.sql"))
        raise UsageError(f"{flag}: {db.profile.address} has no table or view `{written}`. {nearest}")
    schema, name = found[0]["schema"], found[0]["name"]
    columns = columns_of(db, identifier(schema, name)) or ()
    described = {column.name: TableColumn(column.name, column.type, identifier(column.name)) for column in columns}
    return Relation(database, schema, name, identifier(schema, name), described)
