"""What to compare, as the user names it and as the catalog confirms it."""

import re
from dataclasses import dataclass

from partition_gate_dagster.errors import UsageError, suggest
from partition_gate_dagster.ledger.catalog import Column, columns_of
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.templates import Sql, identifier

_PART = r'"(?:[^"]|"")+"|[^".]+'
_NUMBERS = ("smallint", "integer", "bigint", "numeric")
_TIMES = ("timestamp", "date", "text", "character")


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
    schema: str
    name: str
    columns: dict[str, Column]

    @property
    def sql(self) -> Sql:
        return identifier(self.schema, self.name)

    @property
    def label(self) -> str:
        return f"{self.schema}.{self.name}"

    def find(self, written: str) -> Column | None:
        name = _unquoted(written.strip())
        return self.columns.get(name) or self.columns.get(name.lower())

    def column(self, written: str, flag: str, advice: str = "") -> Column:
        if column := self.find(written):
            return column
        raise UsageError(f"{flag}: {self.label} has no column `{written}`. {suggest(written, self.columns)}{advice}")

    def time(self, written: str, flag: str) -> Column:
        column = self.column(written, flag)
        if not column.type.startswith(_TIMES):
            raise UsageError(
                f"{flag}: {self.label}.{column.name} is {column.type}, not a timestamp or a date. "
                "If it counts from 1970, compare a view that converts it with to_timestamp()."
            )
        return column


class Pair:
    """A comparison whose names all exist, in the pieces that the SQL templates print."""

    def __init__(self, db: Database, comparison: Comparison) -> None:
        self.raw = _relation(db, comparison.raw, "--raw")
        self.model = _relation(db, comparison.model, "--model")
        if self.raw.sql == self.model.sql:
            raise UsageError(f"--raw and --model are both {self.raw.label}.")
        model_key = comparison.model_key or comparison.key
        if not comparison.key or len(model_key) != len(comparison.key):
            raise UsageError("--key must name a column, and --model-key as many columns as --key.")
        ours = [self.raw.column(name, "--key") for name in comparison.key]
        theirs = [self.model.column(name, "--key", " If it is renamed, give --model-key.") for name in model_key]
        casts = [_cast(*both) for both in zip(ours, theirs, strict=True)]
        aliases = [f"key_{place}" for place in range(1, len(ours) + 1)]
        self.key_names = [column.name for column in ours]
        self.nullable_key = db.value("late_rows/may_hold_nulls", relation=self.raw.sql.text, columns=self.key_names)
        self.raw_keys, self.model_keys = (
            Sql(", ".join(identifier(column.name) + cast for column, cast in zip(side, casts, strict=True)))
            for side in (ours, theirs)
        )
        self.aliases = Sql(", ".join(aliases))
        self.aliases_as_text = Sql(", ".join(f"{alias}::text" for alias in aliases))
        self.aliases_of_absent = Sql(", ".join(f"absent.{alias}" for alias in aliases))
        self.same_key = Sql(" and ".join(f"held.{alias} = delivered.{alias}" for alias in aliases))
        event_time = self.raw.time(comparison.event_time, "--event-time")
        loaded_at = self.raw.time(comparison.loaded_at, "--loaded-at")
        self.event_time, self.loaded_at = identifier(event_time.name), identifier(loaded_at.name)
        self.model_event_time, self.model_loaded_at = self._kept(event_time), self._kept(loaded_at)
        self.where = Sql(comparison.where or "true")

    def _kept(self, time: Column) -> Sql | None:
        kept = self.model.columns.get(time.name)
        return identifier(kept.name) if kept and kept.type.startswith(_TIMES) else None


def _cast(ours: Column, theirs: Column) -> str:
    """Make two key columns comparable. Text is compared by its bytes, which is quick and fits any two collations."""
    alike = ours.type == theirs.type or any(
        ours.type.startswith(family) and theirs.type.startswith(family) for family in (_NUMBERS, ("timestamp", "date"))
    )
    return "" if alike and not ours.type.startswith(("text", "character varying")) else '::text collate "C"'


def _unquoted(part: str) -> str:
    return part[1:-1].replace('""', '"') if len(part) > 2 and part[0] == part[-1] == '"' else part


def _relation(db: Database, written: str, flag: str) -> Relation:
    """Find a relation as PostgreSQL reads its name, or else as it is spelt. The target's schema comes first."""
    if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART})){{0,2}}", written):
        raise UsageError(f"{flag}: `{written}` is not a name such as analytics.stg_events.")
    parts = re.findall(_PART, written)
    if len(parts) == 3 and db.profile.parameters["dbname"] not in (_unquoted(parts[0]), parts[0].lower()):
        raise UsageError(f"{flag}: `{written}` is not in the profile's database, {db.profile.address}.")
    folded = [_unquoted(part) if part[0] == '"' else part.lower() for part in parts[-2:]]
    names = [folded, [_unquoted(part) for part in parts[-2:]]]
    in_target = [[db.profile.schema, *name] for name in names if len(name) == 1]
    found = db.rows("late_rows/find_relation", spellings=[identifier(*name).text for name in (*in_target, *names)])
    if not found:
        nearest = suggest(written, db.column("late_rows/list_relations"))
        raise UsageError(f"{flag}: {db.profile.address} has no table or view `{written}`. {nearest}")
    schema, name = found[0]["schema"], found[0]["name"]
    return Relation(schema, name, {column.name: column for column in columns_of(db, identifier(schema, name)) or ()})
