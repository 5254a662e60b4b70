"""Small pieces of wording shared by every view of the ledger."""

import unicodedata
from collections.abc import Sequence


def printable(value: object) -> str:
    """Spell out control and direction characters, so that a tenant's name cannot steer a terminal."""
    text = "(none)" if value is None else str(value)
    if text.isprintable():
        return text
    return "".join(
        character.encode("unicode_escape").decode() if unicodedata.category(character)[0] == "C" else character
        for character in text
    )


def counted(number: int, noun: str) -> str:
    """Return `1 batch`, `2 batches` or `1,200 rows`."""
    ending = "" if number == 1 else "es" if noun.endswith(("ch", "s")) else "s"
    return f"{number:,} {noun}{ending}"


def listed(names: Sequence[str], noun: str) -> str:
    """Return `batch b1`, or `12 batches (b1, b2, b3, b4, b5 and more)`."""
    if len(names) == 1:
        return f"{noun} {names[0]}"
    return f"{counted(len(names), noun)} ({', '.join(names[:5])}{' and more' if names[5:] else ''})"
