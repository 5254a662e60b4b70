"""Which of PostgreSQL's types can become which with no loss. Types are spelt as `format_type` prints them."""

import re

_INTEGER_BITS = {"smallint": 16, "integer": 32, "bigint": 64}
_DOUBLE = "double precision"


def widens(old: str, new: str) -> bool:
    """Say whether `new` holds every value of `old`, as the same number, text or time."""
    if old == new:
        return False
    if old in _INTEGER_BITS and new in _INTEGER_BITS:
        return _INTEGER_BITS[new] > _INTEGER_BITS[old]
    if new == _DOUBLE:
        return old in ("smallint", "integer", "real")
    if new.startswith(("numeric", "decimal")) and (before := _digits(old)):
        after = _digits(new)
        return new == "numeric" or (after is not None and after[0] >= before[0] and after[1] >= before[1])
    for family in (r"text|character varying(?:\((\d+)\))?", r"time(?:stamp)?(?:\((\d)\))? with(?:out)? time zone"):
        if (narrow := re.fullmatch(family, old)) and (wide := re.fullmatch(family, new)):
            same_kind = not old.startswith("time") or re.sub(r"\(\d\)", "", old) == re.sub(r"\(\d\)", "", new)
            return same_kind and float(wide[1] or "inf") >= float(narrow[1] or "inf")
    return False


def still_fits(value: str, old: str) -> str | None:
    """Return the condition that a value of a widened column is one that `old` could hold. None if it is no number."""
    if bits := _INTEGER_BITS.get(old):
        return f"{value} between {-(2 ** (bits - 1))} and {2 ** (bits - 1) - 1} and {value} = round({value})"
    if digits := _digits(old):
        return f"{value} = 'NaN' or (abs({value}) < 1e{digits[0]} and {value} = round({value}, {digits[1]}))"
    if old == "real":
        return (
            f"case when abs({value}) between 1e-45 and 3.4028235e38 then {value}::real = {value} "
            f"else {value} in (0, 'NaN', 'Infinity', '-Infinity') end"
        )
    return None


def _digits(type_name: str) -> tuple[int, int] | None:
    """Return how many digits an exact number can have before its point, and after it."""
    if bits := _INTEGER_BITS.get(type_name):
        return len(str(2 ** (bits - 1))), 0
    found = re.fullmatch(r"(?:numeric|decimal)\((\d+),(-?\d+)\)", type_name)
    return (int(found[1]) - int(found[2]), int(found[2])) if found else None
