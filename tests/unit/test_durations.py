"""Durations as people write them."""

import pytest

from partition_gate_dagster.durations import format_duration, parse_duration


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("90s", "1m30s"),
        ("2w", "14d"),
        (" 1 H\t30 m ", "1h30m"),
        ("30m1h", "1h30m"),
        ("1h1h", "2h"),
        ("0d5s", "5s"),
        ("036500d", "36500d"),
        ("3 days 4 hours", "3d4h"),
        ("1.5h", "1h30m"),
    ],
)
def test_a_duration_is_read(written, meant):
    assert format_duration(parse_duration(written)) == meant


@pytest.mark.parametrize(
    "written",
    ["", 26, None, "0s", "-1h", "1h -30m", "0.5s", "1:30", "1 5m", "3 months", "1y", "36501d", "1..5h", "1hx", "6M"],
)
def test_what_is_no_duration_or_could_mean_two_is_refused(written):
    with pytest.raises(ValueError, match="is not a duration"):
        parse_duration(written)
