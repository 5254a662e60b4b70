"""What a value is made of, and what has been done to it on the way."""

from dataclasses import dataclass, field, replace
from typing import Literal

from partition_gate_dagster.incremental_audit.intervals import length_of
from partition_gate_dagster.incremental_audit.project_files import Source

# `stored` is a column of the model itself, and `watermark` its maximum. `lookup` comes from a subquery on some other
# table, `given` from a variable, and `opaque` from a macro that is not known.
Kind = Literal["column", "stored", "watermark", "lookup", "clock", "given", "constant", "opaque"]


@dataclass(frozen=True)
class Table:
    """Where a column's trail ends. It has no label where the trail is lost."""

    label: str = ""
    source: Source = field(default_factory=Source)
    is_published: bool = False
    # A model that fills the column from the clock as it is built.
    is_stamped: bool = False


@dataclass(frozen=True)
class Term:
    """One thing that an expression's value comes from."""

    kind: Kind
    name: str = ""
    table: Table = field(default_factory=Table)
    # By how many seconds it is moved forward, and the length of the unit that it is rounded down to.
    shift: float = 0
    truncated: float = 0
    # From a joined table, and not from the one in FROM.
    joined: bool = False
    # Changed in some way that the audit does not follow.
    altered: bool = False
    # What a watermark is when the model is empty.
    fallback: "Term | None" = None

    @property
    def origin(self) -> tuple[str, str, str]:
        return self.kind, self.table.label, self.name


def truncated(terms: list[Term], unit: str) -> list[Term]:
    length = length_of(unit)
    return [replace(term, truncated=max(length, term.truncated)) for term in terms] if length else altered(terms)


def altered(terms: list[Term]) -> list[Term]:
    return [replace(term, altered=True) for term in terms]
