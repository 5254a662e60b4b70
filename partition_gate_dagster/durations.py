"""Durations as people write them: `90s`, `26h`, `3d`, `1h30m`."""

import re
from datetime import timedelta

_SECONDS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = re.compile(r"([0-9]{1,9})\s*([wdhms])\s*")
_LONGEST = timedelta(days=36500)


def parse_duration(text: object) -> timedelta:
    """Raise ValueError for anything but a positive duration of at most 100 years."""
    written = str(text).strip().lower()
    seconds = sum(int(count) * _SECONDS[unit] for count, unit in _PART.findall(written))
    if _PART.sub("", written) or not 0 < seconds <= _LONGEST.total_seconds():
        raise ValueError(f"`{text}` is not a duration such as 90s, 15m, 26h or 3d")
    return timedelta(seconds=seconds)


def format_duration(duration: timedelta) -> str:
    """Write a duration in days, hours, minutes and seconds, leaving out what is zero."""
    left, parts = int(duration.total_seconds()), []
    for unit in "dhms":
        count, left = divmod(left, _SECONDS[unit])
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0s"
