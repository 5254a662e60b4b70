"""A manifest, and how a file's cells become one."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import MAX_PREC, localcontext
from functools import lru_cache, partial
from itertools import repeat
from typing import Any

from partition_gate_dagster.manifests import dates, stated_totals
from partition_gate_dagster.manifests.cells import BadFile, Cells, ReadOptions, shown
from partition_gate_dagster.manifests.columns import COLUMNS, COUNT, FILE
from partition_gate_dagster.manifests.values import NumberReader, read_boolean, read_name

_TIMES = ("manifest_created_at", "delivery_deadline")
_NEVER_EMPTY = ("batch_id", "manifest_revision", "tenant_id", "business_date", COUNT)
KEY = _NEVER_EMPTY[:4]
_IF_EMPTY = {
    COUNT: " Write 0 if the partition has no rows.",
    "business_date": " If this line is a total, give its name with --trailer.",
}


@dataclass(frozen=True)
class Manifest:
    """The columns that the producer stated, each a list with a value for every line."""

    columns: dict[str, list[Any]]

    def __len__(self) -> int:
        return len(self.columns["tenant_id"])

    def lines(self, *names: str) -> Iterator[tuple[Any, ...]]:
        """Give those columns of each line, with None for one that was not stated."""
        return zip(*(self.columns.get(name) or repeat(None, len(self)) for name in names), strict=True)

    def refuse_repeats(self, place: Callable[[int], str]) -> None:
        seen = set()
        for index, key in enumerate(self.lines(*KEY, FILE)):
            if key in seen:
                first = next(at for at, other in enumerate(self.lines(*KEY, FILE)) if other == key)
                what = f"tenant {shown(key[2])} on {key[3]} is declared again"
                what = f"{shown(key[4])} is listed twice" if key[4] else what
                remedy = (
                    "" if key[4] else " If each line counts one data file, name its column with --column file=NAME."
                )
                raise BadFile(f"{what}, after {place(first)}.{remedy}", place(index))
            seen.add(key)


def understand(cells: Cells, options: ReadOptions) -> Manifest:
    """Read every value, or refuse the file. The cells are used up."""
    names = [name for name in (*COLUMNS, *options.totals) if name in cells.columns or name in options.constants]
    readers = {name: _reader(name, cells, options) for name in names}
    manifest = Manifest({name: _column(name, cells, options, readers[name]) for name in names})
    for stated in cells.stated:
        stated_totals.check(stated, manifest.columns, lambda of, cell, at: _read("the total", readers[of], cell, at))
    for name in {"allow_empty", *options.totals}.intersection(names):
        for index, (count, value) in enumerate(manifest.lines(COUNT, name)):
            if value is None and (count == 0) == (name == "allow_empty"):
                raise BadFile(f"the count is {count:,}, and {name} is empty. Write its value.", cells.place(index))
    if "allow_empty" in names:
        manifest.columns["allow_empty"] = list(map(bool, manifest.columns["allow_empty"]))
    if "batch_id" not in options.columns and "batch_id" not in options.constants:
        _refuse_respelled_batches(manifest.columns.get("batch_id", []), cells)
    files = {FILE: [name and str(name) for name in cells.columns[FILE]]} if FILE in cells.columns else {}
    Manifest(manifest.columns | files).refuse_repeats(cells.place)
    return _summed(manifest, cells, options) if files else manifest


def _column(name: str, cells: Cells, options: ReadOptions, read: Callable[[Any], Any]) -> list[Any]:
    column = cells.columns.pop(name, None) or [None] * len(cells.numbers)
    given = options.constants.get(name)
    constant = None if given is None else _read(name, read, given.strip() or None, "on the command line")
    remembered = lru_cache(maxsize=10_000, typed=True)(partial(_read, name, read))
    for index, cell in enumerate(column):
        try:
            if isinstance(cell, list | dict):
                raise BadFile(f"{name} is a list or an object, not one value.")
            column[index] = value = constant if cell is None and constant is not None else remembered(cell)
            if constant is not None and value != constant:
                remedy = f"To ignore the file's, add --column {name}="
                raise BadFile(f"{name} is {shown(value)}, but the command line says {shown(constant)}. {remedy}")
        except BadFile as error:
            raise BadFile(str(error), cells.place(index)) from None
    return column


def _reader(name: str, cells: Cells, options: ReadOptions) -> Callable[[Any], Any]:
    if name == COUNT or name in options.totals:
        numbers = NumberReader(cells.columns.get(name, ()), options.thousands, cells.separator == ";")
        return numbers.count if name == COUNT else numbers.total
    if name == "business_date" or name in _TIMES:
        times = dates.DateReader(cells.columns.get(name, ()), options.date_format)
        return times.moment if name in _TIMES else times.day
    return read_boolean if name == "allow_empty" else read_name


def _read(name: str, read: Callable[[Any], Any], cell: Any, place: str | None = None) -> Any:
    if cell is None and name in _NEVER_EMPTY:
        raise BadFile(f"{name} is empty.{_IF_EMPTY.get(name, '')}", place)
    if isinstance(cell, ValueError):
        raise BadFile(f"{name} {cell}.", place)
    try:
        return None if cell is None else read(cell)
    except ValueError as error:
        raise BadFile(f"{name} {error}.", place) from None


def _refuse_respelled_batches(batches: list[str], cells: Cells) -> None:
    """A spreadsheet saves the batch 2026-09-23 as 9/23/2026, which no landed row would match."""
    for batch in dict.fromkeys(batches):
        days = dates.readings(batch).values() if re.fullmatch(r"(?i)((\d+|[a-z]+)(\b[-/., ]+|$)){3}", batch) else ()
        if days and batch not in (str(day.date()) for day in days):
            raise BadFile(
                f"batch_id {shown(batch)} looks like a date that a spreadsheet has rewritten. If the landed rows "
                "spell it so, name its column with --column batch_id=NAME; if not, give --column batch_id= --batch ID.",
                cells.place(batches.index(batch)),
            )


def _summed(files: Manifest, cells: Cells, options: ReadOptions) -> Manifest:
    """Add up the lines that count the files of one partition."""
    if options.unload_header:
        files.columns[COUNT] = [count - 1 for count in files.columns[COUNT]]
    firsts: dict[tuple[Any, ...], int] = {}
    with localcontext(prec=MAX_PREC):
        for index, key in enumerate(files.lines(*KEY)):
            first = firsts.setdefault(key, index)
            for name, column in files.columns.items() if first != index else ():
                if name == COUNT or name in options.totals:
                    column[first] = (column[first] or 0) + (column[index] or 0)
                elif column[first] != column[index]:
                    raise BadFile(f"its {name} is not that of {cells.place(first)}.", cells.place(index))
    return Manifest({name: [column[at] for at in firsts.values()] for name, column in files.columns.items()})
