"""Finds the two relations through dbt's adapter, and runs the statements of `sql/` over them.

No snapshot spans the statements, and times are compared as the clock in the comparison's zone shows them.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from typing import IO, Any
from zoneinfo import ZoneInfo, available_timezones

from partition_gate_dagster.errors import UsageError, suggest
from partition_gate_dagster.late_rows.comparison import Comparison, Pair, Relation, are_comparable, name_parts, unquoted
from partition_gate_dagster.late_rows.reconciliation import PERCENTILES, SAMPLES, DateCount, Reconciliation, Surplus
from partition_gate_dagster.project.columns import TableColumn
from partition_gate_dagster.project.dbt_adapter import Adapter, QueryError
from partition_gate_dagster.templates import Sql, literal

Row = dict[str, Any]


class AdapterReconciler:
    def __init__(self, adapter: Adapter, comparison: Comparison) -> None:
        self._adapter, self._zone = adapter, _zone(comparison.timezone)
        raw, model = _relation(adapter, comparison.raw, "--raw"), _relation(adapter, comparison.model, "--model")
        self.pair = Pair(comparison, raw, model)
        self._pieces = _Pieces(adapter, self.pair, self._zone)

    def reconcile(self, keys: IO[bytes] | None) -> Reconciliation:
        pair = self.pair
        days = self._rows("missing_by_date.sql", percents=list(PERCENTILES.values()))
        missing = self._keys(self._rows("missing_keys.sql", limit=None if keys else SAMPLES)) if days else []
        if keys:
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows([pair.key_names, *missing])
            keys.write(text.getvalue().encode())
        lateness = {name: _least(days, f"late_{percent}") for name, percent in PERCENTILES.items()}
        return Reconciliation(
            raw=pair.raw.label,
            model=pair.model.label,
            key=pair.key_names,
            missing_rows=_total(days, "missing_rows"),
            by_date=self._by_date(days),
            sample_keys=missing[:SAMPLES],
            event_time=self._span(days, "event_at"),
            load_time=self._span(days, "loaded_at"),
            lateness_seconds={name: float(seconds) for name, seconds in lateness.items() if seconds is not None},
            behind_watermark=_total(days, "behind_watermark"),
            after_last_run=_total(days, "after_last_run"),
            null_keys=_total(days, "null_keys"),
            surplus=self._surplus() if pair.comparison.both_ways else None,
        )

    def repair_lock(self, on_wait: Callable[[], None]) -> AbstractContextManager[None]:
        return nullcontext()

    def session_timezone(self) -> str:
        # Only PostgreSQL's connections take their zone from us.
        return "UTC"

    def _by_date(self, days: list[Row]) -> list[DateCount]:
        if not days:
            return []
        dates = sorted(day["event_date"] for day in days if day["event_date"])
        counts = self._rows("count_by_date.sql", dates=dates, undated=len(dates) < len(days))
        counted = {count["event_date"]: count for count in counts}
        by_date = []
        for day in sorted(days, key=lambda day: (day["event_date"] is None, day["event_date"])):
            count = counted.get(day["event_date"], {"raw_rows": 0, "model_rows": 0})
            held = int(count["model_rows"]) if self.pair.model_event_time else None
            by_date.append(DateCount.of(day["event_date"], int(count["raw_rows"]), held, int(day["missing_rows"])))
        return by_date

    def _surplus(self) -> Surplus:
        rows = self._rows("surplus.sql", samples=SAMPLES)
        extra, duplicate = ([row for row in rows if row["kind"] == kind] for kind in ("extra", "duplicate"))
        totals = (int(found[0]["total"]) if found else 0 for found in (extra, duplicate))
        return Surplus(next(totals), next(totals), self._keys(extra), self._keys(duplicate))

    def _span(self, days: list[Row], column: str) -> list[str | None]:
        times = sorted(
            datetime.fromisoformat(day[name])
            for day in days
            for name in (f"first_{column}", f"last_{column}")
            if day[name]
        )
        return [times[end].replace(tzinfo=self._zone).isoformat() if times else None for end in (0, -1)]

    def _keys(self, rows: list[Row]) -> list[list[str | None]]:
        return [[row[f"{alias}_text"] for alias in self.pair.aliases] for row in rows]

    def _rows(self, name: str, **values: object) -> list[Row]:
        try:
            return self._adapter.rows(f"late_rows/any_adapter/{name}", pair=self._pieces, **values)
        except QueryError as error:
            raise self.pair.refusal(error) from None


class _Pieces:
    """A pair as the templates print it."""

    def __init__(self, adapter: Adapter, pair: Pair, zone: ZoneInfo) -> None:
        self._adapter, self._zone = adapter, literal(zone.key)
        self.raw, self.model, self.where, self.as_text = pair.raw.sql, pair.model.sql, pair.where, adapter.as_text
        self.raw_keys, self.model_keys = (
            _listed(f"{self._key(both, side)} as {alias}" for both, alias in zip(pair.keys, pair.aliases, strict=True))
            for side in (0, 1)
        )
        self.aliases = _listed(pair.aliases)
        self.aliases_as_text = _listed(f"{adapter.as_text(alias)} as {alias}_text" for alias in pair.aliases)
        self.key_order = _listed(f"{alias} nulls last" for alias in pair.aliases)
        self.same_key = Sql(" and ".join(f"held.{alias} = delivered.{alias}" for alias in pair.aliases))
        self.has_null = Sql(" or ".join(f"{alias} is null" for alias in pair.aliases))
        self.event_time, self.loaded_at = self._local(pair.event_time), self._local(pair.loaded_at)
        self.model_event_time = pair.model_event_time and self._local(pair.model_event_time)
        self.model_loaded_at = pair.model_loaded_at and self._local(pair.model_loaded_at)
        self.lateness = adapter.macro("datediff", first_date="event_at", second_date="loaded_at", datepart="second")

    def _key(self, both: tuple[TableColumn, TableColumn], side: int) -> Sql:
        return both[side].sql if are_comparable(*both) else self._adapter.as_text(both[side].sql)

    def _local(self, column: TableColumn) -> Sql:
        """Give a time as a timestamp with no zone. dbt has no macro for that."""
        if column.kind == "timestamp":
            return column.sql
        if column.kind != "zoned":
            return Sql(f"cast({column.sql} as {self._adapter.macro('type_timestamp')})")
        if "with time zone" in column.type:
            return Sql(f"cast({column.sql} at time zone {self._zone} as timestamp(6))")
        return Sql(f"cast(convert_timezone({self._zone}, {column.sql}) as timestamp_ntz)")


def _listed(pieces: Iterable[str]) -> Sql:
    return Sql(", ".join(pieces))


def _total(days: list[Row], name: str) -> int:
    return sum(int(day[name]) for day in days)


def _least(days: list[Row], name: str) -> Any:
    return min((day[name] for day in days if day[name] is not None), default=None)


def _zone(name: str) -> ZoneInfo:
    known = {zone.lower(): zone for zone in available_timezones()}
    if name.lower() not in known:
        raise UsageError(f"--timezone: `{name}` is not a zone such as Europe/Paris. {suggest(name, known.values())}")
    return ZoneInfo(known[name.lower()])


def _relation(adapter: Adapter, written: str, flag: str) -> Relation:
    """Find a relation by its exact name, or else in any case. The target's database and schema are the defaults."""
    parts = [unquoted(part) for part in name_parts(written, flag)]
    database, schema, name = [adapter.database, adapter.schema][: 3 - len(parts)] + parts
    # Adapters print these names into their catalog queries as they are.
    if database != adapter.database and not re.fullmatch(r"[\w$-]+", str(database)):
        raise UsageError(f"{flag}: `{database}` is not the name of a database.")
    try:
        schemas = adapter.schemas(database)
    except QueryError as error:
        raise UsageError(f"{flag}: cannot list the schemas of `{database}`. {error}") from None
    if not (listed := _spelt(str(schema), schemas)):
        raise UsageError(f"{flag}: there is no schema `{schema}`. {suggest(schema, schemas)}")
    relations = {relation.identifier: relation for relation in adapter.relations(database, listed)}
    if not (found := _spelt(str(name), relations)):
        nearest = suggest(f"{listed}.{name}", (f"{listed}.{other}" for other in relations))
        raise UsageError(f"{flag}: there is no table or view `{written}`. {nearest}")
    relation = relations[found]
    columns = {column.name: column for column in adapter.columns(relation)}
    return Relation(relation.database, relation.schema, found, Sql(relation.render()), columns)


def _spelt(name: str, choices: Iterable[str]) -> str | None:
    alike = [choice for choice in choices if choice.lower() == name.lower()]
    return name if name in alike else next(iter(alike), None)
