"""Lays out arrival against deadline. The scale is logarithmic both ways, so one late month leaves minutes readable."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from partition_gate_dagster.reporting import wording
from partition_gate_dagster.reporting.deliveries import Punctuality

_TOP, _BOTTOM = 40, 210
_HOUR, _DAY = 3600, 86400
_TICKS = (_HOUR, 6 * _HOUR, _DAY, 7 * _DAY, 30 * _DAY, 365 * _DAY, 3650 * _DAY)


@dataclass(frozen=True)
class Column:
    # In percent of the width. Heights are in pixels.
    x: float
    title: str
    outstanding: bool
    # The heights of the earliest, the median and the latest arrival.
    heights: tuple[float, float, float] | None
    late: bool


@dataclass(frozen=True)
class Chart:
    columns: list[Column]
    deadline: float
    levels: list[tuple[float, str]]
    dates: list[tuple[float, str]]
    dot: float


def lay_out(dates: Sequence[date], measured: Mapping[int, Punctuality]) -> Chart | None:
    if not any(day.due for day in measured.values()):
        return None
    extremes = [extreme(day.delays) for day in measured.values() if day.delays for extreme in (min, max)]
    low, high = _scaled(min([-_HOUR, *extremes])), _scaled(max([_HOUR, *extremes]))
    pitch = 100 / len(dates)

    def y(seconds: float) -> float:
        return round(_BOTTOM - (_scaled(seconds) - low) / (high - low) * (_BOTTOM - _TOP), 1)

    places = {day: round((index + 0.5) * pitch, 2) for index, day in enumerate(dates)}
    columns = []
    for day, x in places.items():
        if (one := measured.get(day.toordinal())) and one.due:
            heights = (y(min(one.delays)), y(one.typical), y(max(one.delays))) if one.delays else None
            columns.append(Column(x, _title(day, one), one.outstanding > 0, heights, one.late > 0))
    levels: list[tuple[float, str]] = []
    for seconds in (sign * tick for tick in _TICKS for sign in (1, -1)):
        crowded = any(abs(y(seconds) - taken) < 15 for taken in (y(0), *(height for height, _ in levels)))
        if _TOP <= y(seconds) <= _BOTTOM and not crowded:
            levels.append((y(seconds), wording.against_deadline(seconds)))
    firsts = [day for day in dates if day.day == 1]
    labelled = firsts if len(firsts) >= 5 else dates
    labels = [(places[day], day.isoformat()) for day in labelled[:: math.ceil(len(labelled) / 12)]]
    return Chart(columns, y(0), levels, labels, round(min(4, max(1.3, pitch * 3)), 1))


def _scaled(seconds: float) -> float:
    return math.asinh(seconds / _HOUR)


def _title(day: date, measured: Punctuality) -> str:
    facts = [f"{measured.late:,} of {measured.due:,} late", f"{measured.outstanding:,} still out"]
    if measured.delays:
        facts += [f"median {wording.against_deadline(measured.typical)}"]
        facts += [f"last {wording.against_deadline(max(measured.delays))}"]
    return f"{day}: {', '.join(facts)}"
