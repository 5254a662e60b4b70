"""A landing table's columns, and a setting that is guessed from them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TableColumn:
    name: str
    # As SQL must write it.
    quoted: str
    type: str


@dataclass(frozen=True)
class Guess:
    value: object
    why: str
