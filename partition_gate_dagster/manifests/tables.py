"""Finds the manifest in rows of cells: below any title, and above any trailer."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from partition_gate_dagster.manifests import columns
from partition_gate_dagster.manifests.cells import BadFile, Cells, ReadOptions, shown
from partition_gate_dagster.manifests.columns import COUNT, PARTITION
from partition_gate_dagster.manifests.stated_totals import (
    GRAND_LABEL,
    LABEL,
    ROWS_RETURNED,
    in_line,
    in_remark,
    in_trailer,
    label_of,
)

# A row's number in the file, and its cells. An empty cell is "".
Row = tuple[int, Sequence[Any]]

HEADER_WITHIN = 100
_HEADER, _DETAIL, _TRAILER = ("H", "HDR", "HEADER"), ("D", "DTL", "DETAIL"), ("T", "TRL", "TRAILER")
_GROUPED = re.compile(r"[1-9]\d{0,2},\d{3}(\.\d+)?")
# A comment of one cell, or the ruler or the timing that a SQL client prints.
_REMARK = re.compile(r"#[^\0]*|[-+=:| \0]{3,}|(Completion time|Time|Elapsed): \d[^\0]*")


def fit(cells: Sequence[Any], options: ReadOptions) -> tuple[bool, int, int]:
    """Rank a row as the header: whether it names all that is needed, how many columns it names, and its width."""
    found = columns.candidates(cells, options)
    return not columns.lacking(found, options), len(found), sum(cell != "" for cell in cells)


def header_among(rows: Sequence[Row], options: ReadOptions) -> Row:
    """Return the first row that names all that is needed, or else the likeliest, for the error to show."""
    first, second, *_ = [row for row in rows if any(row[1])] + [(0, [""])] * 2
    # Where each record begins with its type, the header record names no columns.
    typed = first[1][0] in _HEADER and second[1][0] in _DETAIL and not fit(first[1], options)[0]
    if options.header:
        return first[0] if typed else 0, options.header.split(",")
    if typed and len(second[1]) == 4 and not str(second[1][1]).isdecimal():
        return first[0], ["", *PARTITION, COUNT]
    likeliest = max(rows, key=lambda row: fit(row[1], options), default=(1, []))
    return next((row for row in rows if fit(row[1], options)[0]), likeliest)


def read_table(header: Row, rows: Iterable[Row], options: ReadOptions, cells: Cells) -> Cells:
    header_number, names = header
    positions = columns.locate(names, options, f"{cells.unit} {header_number}" if header_number else "", ())
    if not options.header:
        cells.unread = {str(name).strip() for at, name in enumerate(names) if at not in positions.values()} - {""}
    width = max(at + 1 for at, name in enumerate(names) if options.header or str(name).strip()) if names else 0
    split_values = _SplitValues(names, width, positions, cells.separator)
    heading: Sequence[Any] = ()
    trailer: str | None = None
    subtotals = _Subtotals(cells)
    for number, row in rows:
        filled = [cell for cell in row if cell != "" and not (type(cell) is str and cell.isspace())]
        if not filled or row == names:
            continue
        place, first = f"{cells.unit} {number}", str(filled[0]).strip()
        if number <= header_number or (len(positions) > 1 and _is_remark(first, filled)):
            heading = row if number == header_number else heading
            cells.stated += in_remark(" ".join(map(str, filled)).strip(), place)
            continue
        if trailer:
            raise BadFile(f"it comes after the total on {trailer}, which must be the last line.", place)
        values = {column: row[at] if at < len(row) else "" for column, at in positions.items()}
        if not heading and (label := label_of(first, values, options)):
            subtotals.add(label, values, place)
            trailer = place if GRAND_LABEL.fullmatch(label) else None
            continue
        if first in _TRAILER or LABEL.fullmatch(first):
            cells.stated += (stated := in_trailer(filled, values, heading, place))
            trailer = place if stated or len(filled) == 1 else None
        if not trailer:
            if cells.separator:
                split_values.check(row, place)
            cells.add(number, values)
    if heading and not trailer:
        raise BadFile("it has a header record and no trailer record, so it may be cut short.")
    if not trailer:
        subtotals.refuse_open_end()
    return cells


def _is_remark(first: str, filled: Sequence[Any]) -> bool:
    if len(filled) > 1 and first[0] not in "-+=:|":
        return False
    text = "\0".join(map(str, filled)).strip()
    return bool(_REMARK.fullmatch(text) or ROWS_RETURNED.fullmatch(text))


class _Subtotals:
    """Works out which lines each total sums: those since the total before it, or else all of them."""

    def __init__(self, cells: Cells) -> None:
        self._cells = cells
        # Of the total before: the number of lines above it, its label and its place.
        self._end, self._label, self._place = 0, "", ""

    def add(self, label: str, values: dict[str, Any], place: str) -> None:
        since = range(self._end, len(self._cells.numbers))
        # `Total` after `Subtotal` or `north Total` sums more than they did.
        outranks = LABEL.fullmatch(label) and columns.plain(label) != columns.plain(self._label)
        self._cells.stated += in_line(values, place, range(since.stop) if outranks or not since else since)
        self._end, self._label, self._place = since.stop, label, place

    def refuse_open_end(self) -> None:
        if self._place and self._end < len(self._cells.numbers):
            raise BadFile(
                f"it comes after the total on {self._place}, and no total follows it, so the file may be cut short.",
                self._cells.place(self._end),
            )


class _SplitValues:
    """Notices a value that the separator has cut in two. An unquoted 1,234 is two cells, and would be read as 1."""

    def __init__(self, names: Sequence[str], width: int, positions: dict[str, int], separator: str | None) -> None:
        self._names, self._width, self._longest = names, width, 0
        self._lengths: set[int] = set()
        self._suspect: tuple[str, str] | None = None
        # A number cut at or before a summed one changes it. Where another column is read, its reader refuses the cut.
        summed = [at for name, at in positions.items() if name == COUNT or name not in columns.OTHER_NAMES]
        before = range(max(summed, default=-1) + 1 if separator == "," else 0)
        self._places = [at for at in before if at in summed or at not in positions.values()]

    def check(self, row: Sequence[str], place: str) -> None:
        quote = "Put quotes round a value that holds the separator, and give every line all its values."
        self._longest = self._longest or max(len(row), len(self._names))
        if len(row) > self._width and (len(row) > self._longest or "".join(row[self._width :]).strip()):
            raise BadFile(f"it has {len(row)} values, and the header names {self._width}. {quote}", place)
        # Where rows may leave out their last values, the number of cells does not show a cut.
        self._lengths.add(len(row))
        for at in () if self._suspect else self._places:
            if _GROUPED.fullmatch(number := ",".join(row[at : at + 2]).strip()):
                self._suspect = f"{shown(number)} may be one number or two: the lines differ in length. {quote}", place
        if self._suspect and (len(self._lengths) > 1 or len(row) < self._width):
            raise BadFile(*self._suspect)
