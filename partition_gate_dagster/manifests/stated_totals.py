"""What a file says of its own lines, in a trailer, a remark or an enclosing object. It shows a line that was lost."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import MAX_PREC, localcontext
from typing import Any

from partition_gate_dagster.manifests.cells import BadFile, ReadOptions, StatedTotal, shown
from partition_gate_dagster.manifests.columns import COUNT, OTHER_NAMES, PARTITION, plain
from partition_gate_dagster.manifests.values import without_currency

LINES = "the number of lines"
LABEL = re.compile(r"(?i) *((sub[ -]?)?totals?|grand ?total|sum|trailer)[ :]*")
# These sum the whole file, and never a part of it.
GRAND_LABEL = re.compile(r"(?i) *(grand ?total|trailer)[ :]*")
# The last line that psql, sqlcmd, SQL*Plus, mysql, Db2, SnowSQL or Beeline prints.
ROWS_RETURNED = re.compile(
    r"(?i)\(?(\d+) (?:row|record)(?:s|\(s\))?(?:\)|(?: affected| selected| in set| produced| returned)\b[^\0]*)"
)
# As `plain` spells them: total, total_rows, record_count and the like.
COUNT_NAME = re.compile(r"(?=.)(total)?(rows|records|(row|record)?count)?(total)?")


def check(stated: StatedTotal, columns: Mapping[str, list[Any]], read: Callable[[str, Any, str], Any]) -> None:
    summed = range(len(columns[COUNT])) if stated.lines is None else stated.lines
    lines = len(summed)
    with localcontext(prec=MAX_PREC):
        sums = {name: sum(columns[name][at] or 0 for at in summed) for name in stated.of if name in columns}
    value = read(next(iter(sums), COUNT), stated.value, stated.place)
    if value not in sums.values() and not (LINES in stated.of and value == lines):
        found = [f"the lines add up to {total:,}" + f" in {shown(of)}" * (of != COUNT) for of, total in sums.items()]
        found += ["there is 1 line" if lines == 1 else f"there are {lines:,} lines"] * (LINES in stated.of)
        raise BadFile(f"the total is {value:,}, but {', and '.join(found)}.", stated.place)


def is_label(cell: object, options: ReadOptions) -> bool:
    """Say whether a cell is a word for a total, or the name that --trailer gives."""
    if options.trailer and str(cell).strip().casefold() == options.trailer.strip().casefold():
        return True
    return type(cell) is str and bool(LABEL.fullmatch(cell))


def label_of(first_cell: str, values: dict[str, Any], options: ReadOptions) -> str | None:
    """Return the label of a row such as `Total,,9`, `north,Total,6` or `north Total,,6`, which names no partition."""
    if str(values.get(COUNT, "")).strip() == "":
        return None
    tenant, day = (str(values.get(name, "")).strip() for name in PARTITION)
    label = day or tenant or first_cell
    if "business_date" not in values and tenant:
        # In a file without dates, `Total,9` is a whole line, and `named_totals` decides what it is.
        return None
    return label if is_label(label, options) or is_label(label.rpartition(" ")[2], options) else None


def in_line(values: dict[str, Any], place: str, lines: Sequence[int] | None = None) -> list[StatedTotal]:
    """Read a line such as `Total,,9`, which has each sum in its own column. A `TRAILER` may count the lines."""
    of_lines = (LINES,) if "trailer" in map(plain, values.values()) else ()
    sums = {name: (name,) for name in values if name not in OTHER_NAMES} | {COUNT: (COUNT, *of_lines)}
    stated = {name: of for name, of in sums.items() if values.get(name) not in (None, "")}
    return [StatedTotal(values[name], place, of, lines) for name, of in stated.items()]


def in_trailer(cells: list[Any], values: dict[str, Any], heading: Sequence[Any], place: str) -> list[StatedTotal]:
    """Read a record such as `T|2|9`. It gives nothing if it is a whole line, whose tenant has such a name."""
    empty = {name for name in (*PARTITION, COUNT) if name in values and str(values[name]).strip() in ("", cells[0])}
    # In `T|2|9` the numbers have no fixed order. A long one that the header record has too is a date or a serial.
    texts = [without_currency(str(cell).strip()) for cell in cells if cell not in heading or len(str(cell)) < 6]
    totals = tuple(name for name in values if name not in OTHER_NAMES)
    return [
        StatedTotal(text, place, (*totals, COUNT) if text in texts[:at] else (*totals, COUNT, LINES))
        for at, text in enumerate(texts if heading or empty - {"tenant_id"} else ())
        if re.fullmatch(r"-?\d[\d.,]*" if totals else r"\d+", text)
    ]


def in_remark(text: str, place: str) -> Iterator[StatedTotal]:
    """Read `Total rows: 9`, and a SQL client's `(2 rows)`."""
    if returned := ROWS_RETURNED.fullmatch(text[:100]):
        yield StatedTotal(returned[1], place, (LINES,))
    elif found := re.fullmatch(r"\W*([A-Za-z_ -]+)[:= ] *(\d+(?:,\d{3})*)", text[:100]):
        yield from [StatedTotal(found[2], place, (COUNT, LINES))] if COUNT_NAME.fullmatch(plain(found[1])) else []
