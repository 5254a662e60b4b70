"""Reads a roster's seed, or its holidays', as carefully as a producer's manifest.

dbt hands each cell of a seed to the warehouse as it is, and PostgreSQL takes a spreadsheet's 11/3/26 for 2011-03-26.
"""

import csv
import difflib
import io
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.manifests import delimited
from partition_gate_dagster.manifests.cells import BadFile, shown
from partition_gate_dagster.manifests.columns import plain
from partition_gate_dagster.manifests.dates import DateReader, readings
from partition_gate_dagster.manifests.stated_totals import LABEL
from partition_gate_dagster.manifests.tables import Row
from partition_gate_dagster.manifests.values import NumberReader, read_name

MOST_LINES = 100_000
# The columns that `roster_manifest` reads by name. Left to guess, dbt would load the tenant 007 as 7.
_DATES = ("active_from", "active_to", "business_date")
_TYPES = {"tenant_id": "varchar", **dict.fromkeys(_DATES, "date")}
# dbt loads the word `null` as NULL, so it is an empty cell here too.
_EMPTY = ("", "null")
_WHOLE_NUMBERS = ("smallint", "int", "integer", "bigint")
_SHORT_YEAR = re.compile(r"(\d\d?|[A-Za-z]+)\W+(\d\d?|[A-Za-z]+)\W+\d\d")


@dataclass(frozen=True)
class RosterFile:
    """An empty cell is None. A column with no type holds the file's text, and dbt works out what that is."""

    names: list[str]
    types: dict[str, str]
    lines: list[dict[str, Any]]

    def as_csv(self) -> str:
        """The same lines, in a form that dbt cannot misread."""
        text = io.StringIO()
        writer = csv.DictWriter(text, self.names, lineterminator="\n")
        writer.writeheader()
        writer.writerows(self.lines)
        return text.getvalue()


def read_roster(path: Path, label: str, column_types: Mapping[str, str]) -> RosterFile:
    """Read every value, or refuse the file. `column_types` is the seed's dbt config."""
    try:
        with path.open(encoding="utf-8-sig") as text:
            return _read(text, {**_TYPES, **column_types})
    except BadFile as error:
        raise UsageError(f"{', '.join(filter(None, [label, error.place]))}: {error}") from None
    except UnicodeError:
        raise UsageError(f"{label}: it is not UTF-8, which dbt needs. Save it as CSV UTF-8.") from None
    except OSError as error:
        raise UsageError(f"Cannot read {label}: {error.strerror}.") from None


def as_cell(tenant: str) -> str | None:
    """Write a tenant's name so that it is read back the same, and no spreadsheet runs it. None if that cannot be."""
    is_plain = tenant == tenant.strip() and not re.match(r"[=+@]|-\D", tenant)
    if tenant.strip().lower() in _EMPTY or ('"' in tenant and not is_plain):
        return None
    cell = tenant if is_plain else f'="{tenant}"'
    with suppress(ValueError):
        return cell if read_name(cell) == tenant else None
    return None


def _read(text: IO[str], types: dict[str, str]) -> RosterFile:
    separator, (header_number, header) = _header(text, types)
    names = _names(header, types, f"line {header_number}")
    cells: dict[str, dict[str, str]] = {}
    for number, row in delimited.rows(text, separator):
        is_comment = len(row) == 1 and len(names) > 1 and row[0].startswith("# ")
        if number <= header_number or not "".join(row).strip() or row == header or is_comment:
            continue
        if len(cells) == MOST_LINES:
            raise BadFile(f"it has more than the limit of {MOST_LINES:,} lines. Use a model over a table in its place.")
        cells[f"line {number}"] = _named(row, names, f"line {number}")
    named = [name for name in names if name]
    # One date that shows whether the day or the month comes first decides that for the whole file.
    dates = DateReader([line.get(name) for line in cells.values() for name in named if _is_date(types, name)], None)
    readers = {
        name: _reader(name, types, [line.get(name) for line in cells.values()], dates, separator) for name in named
    }
    lines = [_line(line, readers, place) for place, line in cells.items()]
    if lines and "active_from" in named and not lines[-1]["active_from"]:
        _refuse_total(lines[-1], list(cells)[-1])
    if not lines and "business_date" not in named:
        raise BadFile("it lists no tenant, so nothing would ever be owed. To retire a tenant, set its active_to.")
    return RosterFile(named, {name: types[name] for name in named if name in types}, lines)


def _header(text: IO[str], known: Collection[str]) -> tuple[str, Row]:
    """Find the separator and the row that name the most known columns. Any rows above it are a title."""
    wanted = set(map(plain, known))
    candidates = [
        (separator, row)
        for separator in delimited.SEPARATORS
        for row in delimited.first_rows(text, separator)
        if "".join(row[1]).strip()
    ]
    if not candidates:
        raise BadFile("it is empty. Its first line must name the columns, such as tenant_id.")
    return max(candidates, key=lambda one: len(wanted.intersection(map(plain, one[1][1]))))


def _names(header: Sequence[str], known: Collection[str], place: str) -> list[str]:
    """Spell each known column as dbt's config does, whatever its case and spacing in the file."""
    spelling = {plain(name): name for name in known}
    names = [spelling.get(plain(cell), cell.strip()) for cell in header]
    absent = [name for name in known if name not in names]
    if len(absent) == len(known):
        raise BadFile(f"it has no header. Its first line must name the columns, such as {absent[0]}.")
    if "tenant_id" in absent and {"active_from", "active_to"} & set(names):
        raise BadFile("no column is named tenant_id.", place)
    for name in filter(None, names):
        if names.count(name) > 1:
            raise BadFile(f"two columns are named {shown(name)}. Remove or rename one.", place)
        if name not in known and (near := difflib.get_close_matches(name.lower(), absent, n=1, cutoff=0.9)):
            raise BadFile(f"the column {shown(name)} would be ignored. Did you mean {shown(near[0])}?", place)
    return names


def _named(row: Sequence[str], names: Sequence[str], place: str) -> dict[str, str]:
    filled = {at: cell.strip() for at, cell in enumerate(row) if cell.strip().lower() not in _EMPTY}
    if stray := [cell for at, cell in filled.items() if at >= len(names) or not names[at]]:
        raise BadFile(
            f"{shown(stray[0])} is in a column with no name. Put quotes round a value that holds the separator.", place
        )
    return {names[at]: cell for at, cell in filled.items()}


def _is_date(types: Mapping[str, str], name: str) -> bool:
    return name in _DATES or types.get(name, "").lower() == "date"


def _reader(
    name: str, types: Mapping[str, str], column: list[str | None], dates: DateReader, separator: str
) -> Callable[[str], Any]:
    if name == "tenant_id":
        return read_name
    if _is_date(types, name):
        return _day_reader(dates)
    if types.get(name, "").lower() in _WHOLE_NUMBERS:
        return _count_reader(NumberReader(column, None, separator == ";"))
    return str


# The manifest's readers advise flags of `manifest load`. A seed has none, so these two say what to write instead.
def _day_reader(dates: DateReader) -> Callable[[str], Any]:
    def read(cell: str) -> Any:
        try:
            return dates.day(cell)
        except ValueError:
            days = sorted({str(moment.date()) for moment in readings(cell).values()})
        if _SHORT_YEAR.fullmatch(cell):
            cause = "has a two-digit year, so it can be read in several ways"
        else:
            cause = f"may be {days[0]} or {days[1]}" if days[1:] else "is not a plain date"
        raise ValueError(f"{shown(cell)} {cause}. Write every date as YYYY-MM-DD; a spreadsheet may have changed them")

    return read


def _count_reader(numbers: NumberReader) -> Callable[[str], Any]:
    def read(cell: str) -> Any:
        try:
            return numbers.count(cell)
        except ValueError:
            raise ValueError(f"{shown(cell)} is not clearly a whole number, 0 or more. Write it in digits") from None

    return read


def _line(cells: Mapping[str, str], readers: Mapping[str, Callable[[str], Any]], place: str) -> dict[str, Any]:
    line = {}
    for name, read in readers.items():
        try:
            line[name] = read(cells[name]) if name in cells else None
        except ValueError as error:
            raise BadFile(f"{name} {error}.", place) from None
    if "tenant_id" in line and "business_date" not in line and line["tenant_id"] is None:
        raise BadFile("tenant_id is empty. Name the tenant, or remove the line.", place)
    if "min_rows" in line and line["min_rows"] is None:
        raise BadFile("min_rows is empty. Write 1 for at least one row, or 0 if there may be none.", place)
    first, last = line.get("active_from"), line.get("active_to")
    if first and last and last < first:
        raise BadFile(f"active_to, {last}, is before active_from, {first}, so the tenant would owe nothing.", place)
    return line


def _refuse_total(line: Mapping[str, Any], place: str) -> None:
    if LABEL.fullmatch(line["tenant_id"] or ""):
        raise BadFile(f"{shown(line['tenant_id'])} looks like a total. Remove it, or give it an active_from.", place)
