"""A tenant's usual size, from its earlier days."""

from datetime import date, timedelta

from hypothesis import given
from hypothesis import strategies as st

from partition_gate_dagster.gate.usual_volume import Day, is_low, usual_sizes

MONDAY = date(2026, 1, 5)
WEEK = [200, 200, 200, 200, 200, 50, 50]


def days(sizes, **marked):
    """`marked` gives, for a field of Day, the places of the days on which it is true."""
    return [
        Day(MONDAY + timedelta(place), rows, True, **{name: place in places for name, places in marked.items()})
        for place, rows in enumerate(sizes)
    ]


def held(history):
    usual = usual_sizes(history, 0.6)
    return [p for p, day in enumerate(history) if day.date in usual and is_low(day.rows, usual[day.date].rows, 0.6)]


def test_a_weekday_is_compared_with_the_same_weekday_once_there_are_three():
    assert held(days([*WEEK * 2, 50, *WEEK[1:]])) == []
    assert held(days([*WEEK * 3, 50, *WEEK[1:]])) == [21]


def test_a_small_tenant_may_vary_more():
    assert [is_low(rows, usual, 0.6) for rows, usual in ((1, 4), (3, 9), (2, 9), (59, 100), (60, 100))] == [
        False,
        False,
        True,
        True,
        False,
    ]


def test_holidays_and_days_long_ago_are_no_yardstick():
    assert held(days([*WEEK * 3, 50], atypical={0})) == []
    assert held([*days(WEEK * 4), Day(MONDAY + timedelta(weeks=16), 5, checked=True)]) == []


def test_a_loader_that_stays_broken_does_not_become_usual():
    assert held(days(WEEK * 4 + [rows // 3 for rows in WEEK] * 6)) == list(range(28, 70))


def test_one_waiver_covers_a_tenant_that_has_shrunk_on_every_weekday():
    shrunk = [rows // 3 for rows in WEEK]
    assert held(days([*WEEK * 4, *shrunk * 6], waived={28})) == [28]
    assert held(days([*WEEK * 4, *shrunk, 20], waived={28})) == [28, 35]


def test_the_waiver_of_one_bad_day_ends_when_the_tenant_is_back_to_its_size():
    assert held(days([*WEEK * 4, 60, 200, 60], waived={28})) == [28, 30]


@given(st.lists(st.sampled_from([0, 20, 90, 200, 210]), min_size=30, max_size=60))
def test_days_come_out_the_same_together_or_one_by_one(sizes):
    recorded, one_by_one = [], []
    for place, day in enumerate(days(sizes)):
        low = place in held([*recorded, day])
        one_by_one += [place] * low
        recorded.append(day._replace(checked=False, atypical=low))
    assert one_by_one == held(days(sizes))
