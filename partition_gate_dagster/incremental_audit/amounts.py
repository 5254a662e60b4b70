"""Lengths of time as SQL writes them, in seconds. They are compared with each other, so a month is roughly right."""

import re

from sqlglot import exp

from partition_gate_dagster.incremental_audit.queries import Node, bare

HOUR = 3600
DAY = 24 * HOUR
_UNITS = {
    name: seconds
    for names, seconds in (
        ("microsecond us", 1e-6),
        ("millisecond ms", 1e-3),
        ("second sec s ss", 1),
        ("minute min mi m", 60),
        ("hour hr h hh", HOUR),
        ("day d dd", DAY),
        ("week isoweek wk w", 7 * DAY),
        ("month mon mm", 31 * DAY),
        ("quarter", 93 * DAY),
        ("year yr y yy yyyy", 372 * DAY),
    )
    for name in names.split()
}
_PART = re.compile(r"\s*([-+]?\d+(?:\.\d+)?)\s*([a-z]*)\s*")
_TIME_OF_DAY = re.compile(r"(?<![-\d])(\d+):(\d\d)(?::(\d\d))?")


def length_of(unit: str) -> float | None:
    return _UNITS.get(unit.lower()) or _UNITS.get(unit.lower().removesuffix("s"))


def seconds_in(amount: Node, unit: str) -> float | None:
    """Return the length of a constant interval, or of a number of `unit`. Anything else gives None."""
    match amount := bare(amount):
        case exp.Neg():
            return None if (inner := seconds_in(amount.this, unit)) is None else -inner
        case exp.Interval() | exp.Cast() if amount.this is not None:
            return seconds_in(amount.this, amount.text("unit") or unit)
        case exp.Mul():
            left, right = (seconds_in(side, "second") for side in (amount.this, amount.expression))
            scale = 1 if amount.find(exp.Interval, exp.Cast) else length_of(unit)
            return None if left is None or right is None or scale is None else left * right * scale
        case exp.MakeInterval():
            match list(amount.iter_expressions()):
                case [exp.Kwarg() as named]:
                    return seconds_in(named.expression, named.name)
        case exp.DPipe() if isinstance(amount.this, exp.Literal) and isinstance(amount.expression, exp.Literal):
            return _in_text(amount.this.name + amount.expression.name, unit)
        case exp.Literal():
            return _in_text(amount.name, unit)
    return None


def _in_text(text: str, unit: str) -> float | None:
    if text.lower().endswith(" ago"):
        return None if (seconds := _in_text(text[:-4], unit)) is None else -seconds
    text = _TIME_OF_DAY.sub(lambda found: f"{found[1]}h {found[2]}m {found[3] or 0}s", text.lower())
    parts = [(float(number), length_of(name or unit)) for number, name in _PART.findall(text)]
    if not parts or _PART.sub("", text) or any(length is None for _, length in parts):
        return None
    return sum(number * (length or 0) for number, length in parts)
