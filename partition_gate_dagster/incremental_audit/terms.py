"""What a value is made of, and what has been done to it on the way."""

from dataclasses import dataclass, replace
from typing import Literal

from partition_gate_dagster.incremental_audit.amounts import DAY, HOUR, length_of

# Columns that loaders add to every table, which are load times whether or not the source says so.
_LOADERS_OWN = ("_fivetran_synced", "_airbyte_extracted_at", "_airbyte_emitted_at", "_sdc_batched_at")


@dataclass(frozen=True)
class Table:
    """Where a column's trail ends."""

    label: str
    kind: Literal["source", "published", "other"] = "other"
    load_time: str | None = None

    def is_load_time(self, column: str) -> bool:
        return column == self.load_time or column in _LOADERS_OWN


@dataclass(frozen=True)
class Term:
    """One thing that an expression's value comes from.

    `stored` is a column of the model itself, and `watermark` its maximum. `given` comes from a variable.
    """

    kind: Literal["column", "stored", "watermark", "clock", "given", "constant", "opaque"]
    name: str = ""
    table: Table | None = None
    # By how many seconds it is moved forward.
    shift: float = 0
    # The length of the unit that it is rounded down to.
    truncated: float = 0
    # The time zones that it is converted through.
    zones: tuple[str, ...] = ()
    # From a joined table, and not from the one in FROM.
    joined: bool = False
    # Changed in some way that the audit does not follow.
    altered: bool = False
    # What a watermark is when the model is empty.
    fallback: "Term | None" = None


def truncated(terms: list[Term], unit: str) -> list[Term]:
    if (length := length_of(unit)) is None:
        return altered(terms)
    return [replace(term, truncated=max(length, term.truncated)) for term in terms]


def zoned(terms: list[Term], *zones: str) -> list[Term]:
    return [replace(term, zones=term.zones + tuple(zone.lower() for zone in zones)) for term in terms]


def altered(terms: list[Term]) -> list[Term]:
    return [replace(term, altered=True) for term in terms]


def varying(terms: list[Term]) -> list[Term]:
    return [term for term in terms if term.kind != "constant"] or terms[:1] or [Term("constant")]


def reach(column: Term, bound: Term, *, strict: bool) -> float:
    """Return how far before the bound's own moment `column >= bound` surely lets rows in, in seconds."""
    # Days nest in weeks and months, but weeks do not nest in months.
    nested = column.truncated == bound.truncated or column.truncated <= min(bound.truncated, DAY)
    rounding = column.truncated if strict or column.shift or not nested else 0
    # Two zones may be a day apart, and one zone repeats an hour when its clocks go back.
    drift = DAY if column.zones != bound.zones else HOUR if set(column.zones) - {"utc"} else 0
    return column.shift - bound.shift - rounding - drift


def width(start: tuple[Term, Term], end: tuple[Term, Term]) -> float:
    """Return for how many seconds a window is surely open. Each of its ends is a column and its bound."""
    (first, since), (last, until) = start, end
    if last.altered or until.altered:
        return 0
    # Ends that are rounded alike move together.
    rounding = max(until.truncated if until.truncated != since.truncated else 0, first.truncated - last.truncated)
    drift = DAY if (first.zones, since.zones) != (last.zones, until.zones) else 0
    return (until.shift - last.shift) - (since.shift - first.shift) - rounding - drift


def named(columns: list[Term]) -> str:
    return " and ".join(dict.fromkeys(f"{term.table.label}.{term.name}" for term in columns if term.table))
