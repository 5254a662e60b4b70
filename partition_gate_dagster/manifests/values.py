"""Names, numbers and booleans as people write them. Each reader raises ValueError with the rest of a sentence."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from babel.numbers import is_currency, parse_decimal

from partition_gate_dagster.manifests.cells import shown

_LONGEST_NAME = 1000
_LARGEST_COUNT = 2**63 - 1
_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "on"), True)
_BOOLEANS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "off"), False)
_UNPRINTABLE = re.compile("[\0\ud800-\udfff]")
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d\d")
_EXPONENT = re.compile(r"-?\d(?:[.,](\d+))?[eE]\+?(\d{1,2})")
_UNGROUPED = re.compile(r"-?\d+\.(\d\d?|\d{4,})")
_GROUPING_SPACE = re.compile(r"(?<=\d)[\s'\u2019_](?=(\d\d\s)*\d{3}(?!\d))")
_NEGATIVE = re.compile(r"^(?:\((.+)\)|(.+)-|\u2212(.+))$")
# What may be a currency: a sign such as $ or R$, a code such as USD, or a short word such as kr.
_CURRENCY = re.compile(
    r"\s*(?:[A-Z]{0,3}[$\xa2-\xa5\u0e3f\u20a0-\u20c0]|(?<![A-Za-z])([A-Z]{3}|kr\.?|zł|Kč|Ft|Rs\.?))\s*"
)
# What groups the thousands, and where. India groups by lakhs and crores.
_LOCALES = ((",", "en_US"), (",", "en_IN"), (".", "de_DE"))


def read_name(value: Any) -> str:
    """Text stays as it is, so that 007 is not 7."""
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, Decimal) and value.is_finite() and value.adjusted() < 40 and value == int(value):
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int | date):
        raise ValueError(f"{shown(value)} is not text. Store it as text, in quotes")
    name = value.isoformat() if isinstance(value, date) else str(value)
    # How a CSV file keeps Excel from dropping the zeros.
    name = name[2:-1] if name.startswith('="') and name.endswith('"') and name[3:] else name
    if _ROUNDED.fullmatch(name):
        raise ValueError(f"{shown(name)} has been rounded by a spreadsheet. Store it as text")
    if len(name) > _LONGEST_NAME or _UNPRINTABLE.search(name):
        raise ValueError(f"{shown(name)} is longer than {_LONGEST_NAME:,} characters, or holds what is not text")
    return name


def read_boolean(value: Any) -> bool:
    if (word := str(value).lower()) not in _BOOLEANS:
        raise ValueError(f"{shown(value)} is not true, false, yes, no, 1 or 0")
    return _BOOLEANS[word]


def without_currency(text: str) -> str:
    """Drop the currency before or after an amount. A spreadsheet's accounting format shows 0 as `$ -`."""
    found = _CURRENCY.search(text[:100])
    if not found or ((code := found[1] or "").isupper() and not is_currency(code)):
        return text
    before, after = text[: found.start()], text[found.end() :]
    if re.search(r"\d", before) and re.search(r"\d", after):
        return text
    return "0" if before + after == "-" else before + after


class NumberReader:
    """Reads 1,234 and 1.234 as the option says, or as another number of the same column shows."""

    def __init__(self, column: Iterable[Any], thousands: str | None, semicolons: bool) -> None:
        marked = {without_currency(text) for text in column if isinstance(text, str) and not text.isdecimal()}
        shown_by = {next(iter(readings)) for text in marked if len(readings := _readings(text)) == 1}
        self._thousands = thousands or (shown_by.pop() if len(shown_by) == 1 else None)
        self._semicolons = semicolons

    def count(self, value: Any) -> int:
        # No count is 1.234, so a comma groups thousands. But 1,000 may be 1 in a file of the kind with decimal commas.
        grouped = type(value) is str and "," in value and not (self._semicolons and value.endswith(",000"))
        number = self._number(value, "," if grouped else None)
        if number is None:
            raise ValueError(f"{shown(value)} is not a number of rows")
        if not 0 <= number <= _LARGEST_COUNT or number != int(number):
            raise ValueError(f"{shown(value)} is not a whole number from 0 to {_LARGEST_COUNT:,}")
        return int(number)

    def total(self, value: Any) -> Decimal:
        number = self._number(without_currency(value) if type(value) is str else value, None)
        if number is None or abs(number.adjusted()) > 100:
            raise ValueError(f"{shown(value)} is not a number such as -1234.50")
        return number

    def _number(self, value: Any, likelier: str | None) -> Decimal | None:
        if type(value) is not str or value.isdecimal():
            return Decimal(value) if type(value) in (str, int, Decimal) else None
        if exponent := _EXPONENT.fullmatch(value):
            if int(exponent[2]) > max(10, len(exponent[1] or "")):
                raise ValueError(f"{shown(value)} has been rounded by a spreadsheet. Write all its digits")
            return Decimal(value.replace(",", "."))
        readings = _readings(value)
        if len(set(readings.values())) < 2 and not self._thousands:
            return next(iter(readings.values()), None)
        if mark := self._thousands or likelier:
            return readings.get(mark)
        smaller, larger = sorted(readings.values())
        raise ValueError(
            f"{shown(value)} may be {larger:f} or {smaller.normalize():f}. "
            "Say what groups the thousands, with --thousands ',' or --thousands '.'"
        )


def _readings(text: str) -> dict[str, Decimal]:
    """Map each mark that could be grouping the thousands to the number that the text then is."""
    bare = _NEGATIVE.sub(r"-\1\2\3", _GROUPING_SPACE.sub("", text).removeprefix("+").removesuffix("."))
    if _UNGROUPED.fullmatch(bare):
        return {",": Decimal(bare)}
    readings = {}
    for mark, locale in _LOCALES if re.fullmatch(r"-?[\d.,]{1,60}", bare) else ():
        with suppress(ValueError, ArithmeticError):
            readings[mark] = parse_decimal(bare, locale, strict=True)
    return readings
