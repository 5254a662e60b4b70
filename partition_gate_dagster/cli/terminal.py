"""Printing. Whatever came from a user or a table is shown as text, never read as markup or control codes."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from partition_gate_dagster.text import printable

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.text import Text

_COLOURS = {
    "green": ("pass", "PUBLISH", "published", "active"),
    "yellow": ("warn", "HOLD", "ADOPT", "waived", "adopted", "waiting"),
    "red": ("fail", "error", "RECOVER", "REJECT_MANIFEST", "held", "withdrawn"),
    "magenta": ("unknown", "UNKNOWN", "not judged"),
}


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    # A log has no width, so a table written to one is not squeezed.
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 200
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def plain(value: object, style: str = "") -> "Text":
    from rich.text import Text

    return Text(printable(value), style=style)


def coloured(word: str) -> "Text":
    """Show a verdict, a decision or a state in its colour."""
    colour = next((colour for colour, words in _COLOURS.items() if word in words), "")
    return plain(word, f"bold {colour}" if word.isupper() else colour)


def say(*parts: "str | Text") -> None:
    """Print one line, unbroken, so that a command or a path in it can be copied."""
    from rich.text import Text

    console().print(Text.assemble(*(plain(part) if isinstance(part, str) else part for part in parts)), soft_wrap=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], indent: int = 0) -> None:
    """Print rows under headers. Numbers are grouped and set right, and a column with nothing in it is left out."""
    from rich.padding import Padding
    from rich.table import Table
    from rich.text import Text

    def cell(value: object) -> "RenderableType":
        if isinstance(value, Text):
            return value
        return plain("" if value is None else f"{value:,}" if type(value) is int else value)

    listed = list(rows)
    shown = [index for index in range(len(headers)) if any(row[index] not in (None, "") for row in listed)]
    table = Table(box=None, pad_edge=False, header_style="dim")
    for index in shown:
        numeric = any(type(row[index]) is int for row in listed)
        table.add_column(headers[index], justify="right" if numeric else "left", overflow="fold")
    for row in listed:
        table.add_row(*(cell(row[index]) for index in shown))
    console().print(Padding(table, (0, 0, 0, indent), expand=False))


def _as_text(value: object) -> object:
    return getattr(value, "isoformat", value.__str__)()


def print_json(document: object, default: Callable[[object], object] = _as_text) -> None:
    pieces = json.JSONEncoder(indent=2, default=default).iterencode(document)
    # In blocks, because a report may be too large to hold twice, and its pieces too many to write one by one.
    while block := "".join(islice(pieces, 10_000)):
        sys.stdout.write(block)
    print()


def complain(message: str) -> None:
    print(f"Error: {printable(message.rstrip())}", file=sys.stderr)


def progress_printer() -> Callable[[str], None]:
    """Return a function that reports each step on stderr, with the time since it was made."""
    started = time.monotonic()

    def report(step: str) -> None:
        line = f"[{time.monotonic() - started:5.1f}s] {printable(step)}"
        print(f"\033[2m{line}\033[0m" if sys.stderr.isatty() else line, file=sys.stderr, flush=True)

    return report
