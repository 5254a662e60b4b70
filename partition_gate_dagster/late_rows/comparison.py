"""What to compare, as the user names it and as the warehouse's catalog confirms it."""

import re
from dataclasses import dataclass

from partition_gate_dagster.errors import UsageError, suggest
from partition_gate_dagster.project.columns import TableColumn
from partition_gate_dagster.templates import Sql

_PART = r'"(?:[^"]|"")+"|`[^`]+`|[^"`.]+'


@dataclass(frozen=True)
class Comparison:
    """A raw table and a model built from it. `where` is SQL: the raw rows that the model is meant to hold."""

    raw: str
    model: str
    key: tuple[str, ...]
    event_time: str
    loaded_at: str
    model_key: tuple[str, ...] = ()
    where: str | None = None
    timezone: str = "UTC"
    both_ways: bool = False


@dataclass(frozen=True)
class Relation:
    database: str | None
    schema: str
    name: str
    sql: Sql
    columns: dict[str, TableColumn]

    @property
    def label(self) -> str:
        return f"{self.schema}.{self.name}"

    def find(self, written: str) -> TableColumn | None:
        name = unquoted(written.strip())
        return self.columns.get(name) or self.columns.get(name.lower()) or self.columns.get(name.upper())

    def column(self, written: str, flag: str, advice: str = "") -> TableColumn:
        if column := self.find(written):
            return column
        raise UsageError(f"{flag}: {self.label} has no column `{written}`. {suggest(written, self.columns)}{advice}")

    def time(self, written: str, flag: str) -> TableColumn:
        column = self.column(written, flag)
        if not _may_hold_times(column):
            raise UsageError(
                f"{flag}: {self.label}.{column.name} is {column.type}, not a timestamp or a date. "
                "If it counts from 1970, compare a view that converts it, as to_timestamp() does."
            )
        return column


class Pair:
    """A comparison whose names all exist."""

    def __init__(self, comparison: Comparison, raw: Relation, model: Relation) -> None:
        self.comparison, self.raw, self.model = comparison, raw, model
        if raw.sql == model.sql:
            raise UsageError(f"--raw and --model are both {raw.label}.")
        model_key = comparison.model_key or comparison.key
        if not comparison.key or len(model_key) != len(comparison.key):
            raise UsageError("--key must name a column, and --model-key as many columns as --key.")
        ours = [raw.column(name, "--key") for name in comparison.key]
        theirs = [model.column(name, "--key", " If it is renamed, give --model-key.") for name in model_key]
        # Each part of the key: its column in the raw table, and in the model.
        self.keys = list(zip(ours, theirs, strict=True))
        self.key_names = [column.name for column in ours]
        self.aliases = [Sql(f"key_{place}") for place in range(1, len(ours) + 1)]
        self.event_time = raw.time(comparison.event_time, "--event-time")
        self.loaded_at = raw.time(comparison.loaded_at, "--loaded-at")
        self.model_event_time, self.model_loaded_at = self._kept(self.event_time), self._kept(self.loaded_at)
        self.where = Sql(comparison.where or "true")

    def refusal(self, error: Exception) -> UsageError:
        return UsageError(f"Cannot compare {self.raw.label} with {self.model.label}. {error}")

    def _kept(self, time: TableColumn) -> TableColumn | None:
        kept = self.model.columns.get(time.name)
        return kept if kept and _may_hold_times(kept) else None


def are_comparable(ours: TableColumn, theirs: TableColumn) -> bool:
    """Whether two key columns can be compared as they are. Any others are compared as text."""
    return ours.type == theirs.type or (ours.is_time and theirs.is_time) or ours.kind == theirs.kind == "exact"


def name_parts(written: str, flag: str) -> list[str]:
    """Split a relation's name at its dots. The parts keep their quotes."""
    if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART})){{0,2}}", written):
        raise UsageError(f"{flag}: `{written}` is not a name such as analytics.stg_events.")
    return re.findall(_PART, written)


def unquoted(part: str) -> str:
    return part[1:-1].replace('""', '"') if len(part) > 2 and part[0] == part[-1] and part[0] in '"`' else part


def _may_hold_times(column: TableColumn) -> bool:
    return column.is_time or column.kind == "text"
