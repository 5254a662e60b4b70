"""Draws tenants against business dates in a terminal. Each mark has its own character, so colour only adds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import islice

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from partition_gate_dagster.reporting.partitions import Grid, Mark
from partition_gate_dagster.text import printable

LOOKS = {
    Mark.UNKNOWN: ("?", "bold magenta"),
    Mark.FAILED: ("X", "bold red"),
    Mark.HELD: ("h", "yellow"),
    Mark.WITHDRAWN: ("-", "red"),
    Mark.WAIVED: ("w", "cyan"),
    Mark.WAITING: ("~", "blue"),
    Mark.ADOPTED: ("a", "dim"),
    Mark.PUBLISHED: (".", "green"),
    Mark.SUPERSEDED: ("s", "dim"),
}
_MOST_TENANTS = 20
_MOST_LINES = 42
_LONGEST_NAME = 28


def draw(grid: Grid, width: int) -> tuple[list[Text], int, int]:
    """Return the lines, and how many of the worst tenants and of the newest dates they show."""
    rows = dict(islice(grid.rows.items(), _MOST_TENANTS))
    names = {tenant: printable(tenant) for tenant in rows}
    margin = min(max(map(cell_len, names.values())), _LONGEST_NAME, max(width // 3, 4)) + 2
    notes = {tenant: _worst(cells) if width >= 60 else "" for tenant, cells in rows.items()}
    room = max(width - margin - max(map(len, notes.values())), 7)
    pitch = max(1, min(3, room // len(grid.dates)))
    columns = room // pitch
    # With few tenants there is height to spare, so the dates go on in further bands.
    dates = grid.dates[-columns * max(1, _MOST_LINES // (len(rows) + 3)) :]
    bands = -(-len(dates) // columns)
    columns = -(-len(dates) // bands)
    lines = []
    for start in range(0, len(dates), columns):
        band = dates[start : start + columns]
        lines += [Text(), *(Text(" " * margin + line, "dim") for line in _headings(band, pitch, room))]
        for tenant, cells in rows.items():
            line = Text(_fitted(names[tenant], margin - 2) + "  ")
            for day in band:
                mark = cells.get(day.toordinal())
                character, style = (" ", "") if mark is None else LOOKS[Mark(mark)]
                line.append(character.center(pitch), style)
            if band[-1] == dates[-1]:
                line.append(notes[tenant])
            line.rstrip()
            lines.append(line)
    return lines, len(rows), len(dates)


def _worst(cells: dict[int, int]) -> str:
    marks = Counter(cells.values())
    worst = Mark(min(marks))
    return f"  {marks[worst]:,} {worst.word}" if worst <= Mark.WAITING else ""


def _fitted(name: str, width: int) -> str:
    """Cut a long name in the middle: tenants' names often differ only at their end."""
    if cell_len(name) > width:
        tail = set_cell_size(name[::-1], width // 2)[::-1]
        name = f"{set_cell_size(name, width - width // 2 - 1)}…{tail}"
    return set_cell_size(name, width)


def _headings(dates: Sequence[date], pitch: int, room: int) -> Iterator[str]:
    months = {
        index * pitch: day.isoformat()[:7]
        for index, day in enumerate(dates)
        if index == 0 or day.replace(day=1) != dates[index - 1].replace(day=1)
    }
    days = {
        index * pitch: f"{day.day:2}" if pitch == 3 else str(day.day)
        for index, day in enumerate(dates)
        if pitch == 3 or day.day in (1, 8, 15, 22) or index == 0 or (day - dates[index - 1]).days > 1
    }
    for labels in (months, days):
        # Of two that collide the later is kept, for it marks the start of a month or a week.
        line, free = "", room + 1
        for column, label in reversed(labels.items()):
            if column + len(label) < free:
                line, free = label.ljust(free - column) + line, column
        yield (" " * free + line).rstrip()
