"""Lengths of time as SQL writes them, in seconds. They are compared with each other, so a month is roughly right."""

import re

from sqlglot import exp

from partition_gate_dagster.incremental_audit.sql_tree import Node, bare

DAY = 24 * 3600
_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": DAY, "week": 7 * DAY, "month": 31 * DAY, "year": 372 * DAY}
_SHORT = {"s": "second", "sec": "second", "min": "minute", "h": "hour", "hh": "hour", "d": "day", "dd": "day"}
_AMOUNT = re.compile(r"\s*([-+]?\d+(?:\.\d+)?)\s*([a-z]*)\s*")


def length_of(unit: str) -> float | None:
    return _UNITS.get(_SHORT.get(unit.lower()) or unit.lower().removesuffix("s"))


def seconds_in(amount: Node, unit: str) -> float | None:
    """Return the length of a plain interval, or of a number of `unit`. Anything else gives None."""
    match amount := bare(amount):
        case exp.Neg():
            return None if (inner := seconds_in(amount.this, unit)) is None else -inner
        case exp.Interval() | exp.Cast() if amount.this is not None:
            return seconds_in(amount.this, amount.text("unit") or unit)
        case exp.Literal() if (found := _AMOUNT.fullmatch(amount.name.lower())) and (
            length := length_of(found[2] or unit)
        ):
            return float(found[1]) * length
    return None
