"""Which days a remote warehouse reads for some batches, and how many it publishes at once."""

from datetime import date

import pytest

from partition_gate_dagster.ledger.catalog import Column
from partition_gate_dagster.warehouses.remote.days import day_ranges, in_groups, timestamp_behind

COLUMNS = [Column("ts", "timestamp(6) with time zone"), Column("day", "date")]


@pytest.mark.parametrize("written", ["ts", 'CAST("ts" AS DATE)', "date(ts)", "cast(date_trunc('hour', ts) as date)"])
def test_a_batch_that_stays_within_its_timestamps_day_is_recognized(written):
    assert timestamp_behind(written, COLUMNS) == COLUMNS[0]


@pytest.mark.parametrize(
    "written",
    [
        "cast(ts - interval '4' hour as date)",
        "cast(ts as date) + interval '1' day",
        "date_trunc('week', ts)",
        "date(ts at time zone 'Asia/Tokyo')",
        "date(ts) - (date(ts) - date(ts))",
        "cast(day as date)",
    ],
)
def test_any_other_is_not_because_a_range_could_leave_rows_out(written):
    assert timestamp_behind(written, COLUMNS) is None


def test_days_that_follow_each_other_are_one_range():
    ids = ["2026-01-02 10:00:00.000000", "2026-01-01", "2026-01-02", "2026-01-04"]
    assert day_ranges(ids) == [(date(2026, 1, 1), date(2026, 1, 2)), (date(2026, 1, 4), date(2026, 1, 4))]
    assert day_ranges([*ids, "+10000-01-01"]) == []
    assert day_ranges([f"{year}-01-01" for year in range(1900, 2000)]) == [(date(1900, 1, 1), date(1999, 1, 1))]


def test_a_group_holds_whole_batches_and_counts_a_shared_date_once():
    dates = {"late": ["7"], "a": ["1", "2"], "b": ["2", "3"], "long": ["3", "4", "5", "6"], "empty": []}
    assert in_groups(dates, 3) == [{"empty", "a", "b"}, {"long"}, {"late"}]
