"""What every format's reader shares: the user's options, the cells that it reads a file into, and its error."""

import sys
from array import array
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

MOST_LINES = 5_000_000


class BadFile(Exception):
    """The reader adds the file's name. `place` is such as `line 7`."""

    def __init__(self, problem: str, place: str | None = None) -> None:
        super().__init__(problem)
        self.place = place


def shown(value: object) -> str:
    return f"`{str(value)[:80]}{'...' if str(value)[80:] else ''}`"


@dataclass(frozen=True)
class ReadOptions:
    # The file's name for a manifest column. An empty name leaves the column unread.
    columns: Mapping[str, str] = field(default_factory=dict)
    # The value of a manifest column on every line.
    constants: Mapping[str, str] = field(default_factory=dict)
    # The manifest columns that hold the feed's control totals.
    totals: tuple[str, ...] = ()
    header: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    date_format: str | None = None
    thousands: str | None = None
    pattern: str | None = None
    # The name under which the file gives its totals, beside the usual ones.
    trailer: str | None = None
    no_trailer: bool = False
    unload_header: bool = False


class StatedTotal(NamedTuple):
    value: Any
    place: str
    # The columns of which it may be the sum, or LINES.
    of: tuple[str, ...]
    # The indexes of the lines that it sums. None is all of them.
    lines: Sequence[int] | None = None


@dataclass
class Cells:
    """A cell is None where it is empty, and otherwise text, or the number, date or boolean that its format holds."""

    # What the format's places are called.
    unit: str = "line"
    columns: dict[str, list[Any]] = field(default_factory=dict)
    numbers: "array[int]" = field(default_factory=lambda: array("L"))
    stated: list[StatedTotal] = field(default_factory=list)
    # The file's names that stand for no column.
    unread: set[str] = field(default_factory=set)
    # Of delimited text. A semicolon suggests a country where the comma marks decimals.
    separator: str | None = None
    from_redshift: bool = False

    def add(self, number: int, values: Mapping[str, Any]) -> None:
        if len(self.numbers) >= MOST_LINES:
            raise BadFile(f"it has more than the limit of {MOST_LINES:,} lines. Split it by batch.")
        for name in values.keys() - self.columns.keys():
            self.columns[name] = [None] * len(self.numbers)
        for name, column in self.columns.items():
            value = values.get(name)
            # Most values repeat, and one copy of each keeps a million lines small.
            column.append(sys.intern(value.strip()) or None if type(value) is str else value)
        self.numbers.append(number)

    def remove(self, indexes: Sequence[int]) -> list[dict[str, Any]]:
        """Take out these lines, given in order, and return their values."""
        removed = [{name: column[at] for name, column in self.columns.items()} for at in indexes]
        gone = set(indexes)
        self.numbers = array("L", (number for at, number in enumerate(self.numbers) if at not in gone))
        for column in self.columns.values():
            column[:] = (value for at, value in enumerate(column) if at not in gone)
        self.stated = [
            total._replace(
                lines=total.lines and [at - bisect_left(indexes, at) for at in total.lines if at not in gone]
            )
            for total in self.stated
        ]
        return removed

    def place(self, index: int) -> str:
        return f"{self.unit} {self.numbers[index]}"
