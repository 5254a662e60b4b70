"""Dates and times as people write them. Each reader raises ValueError with the rest of a sentence."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Any

from dateutil import parser

from partition_gate_dagster.manifests.cells import shown

_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d([T ]\d\d:.*)?")
_WEEKDAY = re.compile(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_YEAR_LAST = re.compile(r"(\d\d?)\W+\d\d?\W+\d{4}")
# dateutil drops a zone that it does not know, and reads GMT+2 as two hours behind.
_NAMED_ZONE = re.compile(r"(?i)(:\d\d[\d.,]* *([ap]m *)?+|\d *[ap]m +)(?!(z|utc|gmt)$)[a-z]")
# It also fills in what a text leaves out, which two different defaults bring to light.
_DEFAULTS = (datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-03"))
_TIME_DIRECTIVE = re.compile("%[HIXc]")
_ASK_FOR_FORMAT = "Give its form, such as --date-format %d/%m/%Y or --date-format %m/%d/%Y"


def readings(text: str) -> dict[str, datetime]:
    """Map each order that the text may be in to its time: `day first`, `month first`, or `clear` if it shows."""
    found = {}
    if _ISO.fullmatch(text):
        with suppress(ValueError):
            return {"clear": datetime.fromisoformat(text)}
    year_last = _YEAR_LAST.match(text := _WEEKDAY.sub("", text))
    if len(text) > 60 or _NAMED_ZONE.search(text):
        return {}
    for order, day_first in (("day first", True), ("month first", False)) if year_last else (("clear", False),):
        with suppress(ValueError, ArithmeticError):
            one, other = (parser.parse(text.upper(), default=day, dayfirst=day_first) for day in _DEFAULTS)
            in_order = not year_last or int(year_last[1]) == (one.day if day_first else one.month)
            if one == other and in_order and re.search(rf"(?<!\d){one.year:04}(?!\d)|^{one:%Y%m%d}", text):
                found[order] = one
    return found


class DateReader:
    """Reads 01/02/2026 as the option says, or as another date of the same column shows."""

    def __init__(self, column: Iterable[Any], date_format: str | None) -> None:
        self._format = date_format
        texts = {_WEEKDAY.sub("", cell) for cell in column if isinstance(cell, str)}
        days = {found[0] for text in texts if (found := _YEAR_LAST.match(text))}
        self._orders = {next(iter(dates)) for day in days if len(dates := readings(day)) == 1}

    def day(self, value: Any) -> date:
        moment = self._as_written(value)
        if moment.time() != time() and not _TIME_DIRECTIVE.search(self._format or ""):
            raise ValueError(
                f"{shown(value)} has a time of day, so its date may depend on a time zone. To take the date as it is "
                "written, give its form with the time, such as --date-format %Y-%m-%dT%H:%M:%S"
            )
        return moment.date()

    def moment(self, value: Any) -> datetime:
        """A time with no zone stays so, and is later read in the feed's."""
        moment = self._as_written(value)
        try:
            return moment.astimezone(UTC) if moment.tzinfo else moment
        except (OverflowError, ValueError):
            raise ValueError(f"{shown(value)} is outside the years 1 to 9999, or its offset is over a day") from None

    def _as_written(self, value: Any) -> datetime:
        if isinstance(value, date):
            return value if isinstance(value, datetime) else datetime.combine(value, time())
        found = readings(text := str(value))
        if self._format:
            # The format may be that of the date alone, with a time of day after it.
            for day, clock in ((text, ""), [*re.split(r"(?:T|,? +)(?=\d\d?:)", text, maxsplit=1), ""][:2]):
                with suppress(ValueError, KeyError, re.error):
                    written = datetime.strptime(day, self._format)  # noqa: DTZ007
                    return readings(f"{written.date()} {clock}")["clear"] if clock else written
            if "clear" not in found:
                raise ValueError(f"{shown(text)} does not fit --date-format {self._format}")
        if not found:
            serial = " If it is a spreadsheet's day number, format the column as dates." if text.isdecimal() else ""
            raise ValueError(f"{shown(text)} is not a date such as 2026-09-22.{serial} {_ASK_FOR_FORMAT}")
        if "clear" not in found and len(self._orders) > 1:
            raise ValueError(
                f"{shown(text)} is in a column that mixes day-first and month-first dates. {_ASK_FOR_FORMAT}"
            )
        possible = [found[order] for order in self._orders & found.keys()] or list(found.values())
        if possible[0] != possible[-1]:
            raise ValueError(f"{shown(text)} may be {possible[0].date()} or {possible[1].date()}. {_ASK_FOR_FORMAT}")
        return possible[0]
