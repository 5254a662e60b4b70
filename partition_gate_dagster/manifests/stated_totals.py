"""What a file says of its own lines, in a trailer, a remark or an enclosing object. It shows a line that was lost."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import MAX_PREC, localcontext
from typing import Any

from partition_gate_dagster.manifests.cells import BadFile, StatedTotal, shown
from partition_gate_dagster.manifests.columns import COUNT, OTHER_NAMES, PARTITION, plain

LINES = "the number of lines"
LABEL = re.compile(r"(?i) *(totals?|grand ?total|sum|trailer)[ :]*")
# As `plain` spells them: total, total_rows, record_count and the like.
COUNT_NAME = re.compile(r"(?=.)(total)?(rows|records|(row|record)?count)?(total)?")


def check(stated: StatedTotal, columns: Mapping[str, list[Any]], read: Callable[[str, Any, str], Any]) -> None:
    lines = len(columns[COUNT][stated.lines])
    with localcontext(prec=MAX_PREC):
        sums = {name: sum(filter(None, columns[name][stated.lines])) for name in stated.of if name in columns}
    value = read(next(iter(sums), COUNT), stated.value, stated.place)
    if value not in sums.values() and not (LINES in stated.of and value == lines):
        found = [f"the lines add up to {total:,}" + f" in {shown(of)}" * (of != COUNT) for of, total in sums.items()]
        found += [f"there are {lines:,} lines"] * (LINES in stated.of)
        raise BadFile(f"the total is {value:,}, but {', and '.join(found)}.", stated.place)


def in_line(values: dict[str, Any], place: str) -> list[StatedTotal]:
    """Read a line such as `Total,,9`, which has each sum in its own column. A `TRAILER` may count the lines."""
    of_lines = (LINES,) if "trailer" in map(plain, values.values()) else ()
    sums = {name: (name,) for name in values if name not in OTHER_NAMES} | {COUNT: (COUNT, *of_lines)}
    return [StatedTotal(values[name], place, of) for name, of in sums.items() if values.get(name) not in (None, "")]


def in_trailer(cells: list[Any], values: dict[str, Any], heading: Sequence[Any], place: str) -> list[StatedTotal]:
    """Read a row that begins like a trailer. It gives nothing if it is a whole line, whose tenant has such a name."""
    empty = {name for name in (*PARTITION, COUNT) if name in values and str(values[name]).strip() in ("", cells[0])}
    if COUNT not in empty and all(name in empty or name not in values for name in PARTITION) and LABEL.match(cells[0]):
        return in_line(values, place)
    # In `T|2|9` the numbers have no fixed order. A long one that the header record has too is a date or a serial.
    texts = [str(cell).strip() for cell in cells if cell not in heading or len(str(cell)) < 6]
    totals = tuple(name for name in values if name not in OTHER_NAMES)
    return [
        StatedTotal(text, place, (*totals, COUNT) if text in texts[:at] else (*totals, COUNT, LINES))
        for at, text in enumerate(texts if heading or empty - {"tenant_id"} else ())
        if re.fullmatch(r"-?\d[\d.,]*" if totals else r"\d+", text)
    ]


def in_remark(text: str, place: str) -> Iterator[StatedTotal]:
    """Read `Total rows: 9`, and psql's `(2 rows)`."""
    found = re.fullmatch(r"\((\d+) rows?\)|\W*([A-Za-z_ ]+)[:= ] *(\d+(?:,\d{3})*)", text[:100])
    if found and (found[1] or COUNT_NAME.fullmatch(plain(found[2]))):
        yield StatedTotal(found[1] or found[3], place, (LINES,) if found[1] else (COUNT, LINES))
