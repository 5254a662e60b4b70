"""Durations as people write them: `90s`, `26h`, `1h30m`, `3 days`."""

import re
from datetime import timedelta

from pytimeparse import parse

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_LONGEST = timedelta(days=36500)
_UNITS = "w|wks?|weeks?|d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?|[WDHMS]"
# A capital M could be months, unless hours or seconds stand beside it.
_COULD_BE_MONTHS = r"(?!.*[0-9]\s*[HhSs]).*[0-9]\s*M(?![A-Za-z])"
# For editors, in the settings' JSON Schema.
PATTERN = rf"^(?!{_COULD_BE_MONTHS})\s*([0-9]+(\.[0-9]+)?\s*({_UNITS})\s*)+$"


def parse_duration(text: object) -> timedelta:
    """Raise ValueError for anything but a whole number of seconds, from one to 100 years."""
    written = " ".join(str(text).split())
    # The library takes units only in descending order, and reads 1:30 as minutes where hours may be meant.
    parts = [parse(part) for part in re.split(r"(?<=[A-Za-z]) ?(?=[0-9])", written)]
    seconds = 0 if None in parts or ":" in written else sum(parts)
    if re.match(_COULD_BE_MONTHS, written):
        raise ValueError(f"`{text}` is not a duration: M could be minutes or months. Write 6m, or 180d")
    if seconds % 1 or not 0 < seconds <= _LONGEST.total_seconds():
        raise ValueError(f"`{text}` is not a duration such as 90s, 15m, 26h or 3d")
    return timedelta(seconds=seconds)


def format_duration(duration: timedelta) -> str:
    """Write a duration in days, hours, minutes and seconds, leaving out what is zero."""
    left, parts = int(duration.total_seconds()), []
    for unit, seconds in _SECONDS.items():
        count, left = divmod(left, seconds)
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0s"
