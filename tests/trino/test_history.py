"""A year of history, dated by a timestamp in Berlin: adopted by one command, and then left unread."""

from datetime import date, timedelta

import pytest

from tests.support.lab import SIGNED

DAYS, ROWS_A_DAY = 365, 24
FIRST = date(2025, 1, 1)
LAST = FIRST + timedelta(DAYS - 1)
SETTINGS = {"business_date": "cast(happened_at as date)", "batch": None, "timezone": "Europe/Berlin"}


def land(lake, first, last):
    """One row at half past each hour of a day in Berlin, whose first falls on the day before in UTC."""
    lake.trino(
        "insert into landing.source_events select concat_ws('/', cast(day as varchar), cast(hour as varchar)), 't',"
        " with_timezone(date_add('minute', 60 * hour + 30, cast(day as timestamp(6))), 'Europe/Berlin'), now()"
        f" from unnest(sequence(date '{first}', date '{last}')) as days (day), unnest(sequence(0, 23)) as hours (hour)"
    )


def declare(lake, *days):
    lines = ", ".join(f"('t', date '{day}', {ROWS_A_DAY})" for day in days)
    lake.trino(f"insert into landing.expected_partitions values {lines}")


@pytest.fixture(scope="module")
def lake(open_lake):
    with open_lake() as opened:
        opened.trino(
            "create table landing.source_events (record_id varchar, tenant_id varchar,"
            " happened_at timestamp(6) with time zone, loaded_at timestamp(6) with time zone)"
            " with (partitioning = array['month(happened_at)'])"
        )
        opened.trino(
            "create table landing.expected_partitions (tenant_id varchar, business_date date, expected_row_count int)"
        )
        tested = {"columns": [{"name": "record_id", "data_tests": ["not_null"]}]}
        opened.declare(table=tested, completions=None, **SETTINGS)
        land(opened, FIRST, LAST)
        yield opened


def test_one_command_adopts_more_dates_than_one_commit_can_write(lake):
    done = lake.cli("adopt", "--to", LAST, *SIGNED, "--json")
    assert done.exit_code == 0, done.stderr
    assert len({batch["publication"]["publication_id"] for batch in done.json["batches"]}) == 4
    counted = lake.trino("select _gate_business_date, count(*) from analytics.published_batch group by 1")
    assert dict(counted) == {FIRST + timedelta(day): ROWS_A_DAY for day in range(DAYS)}


def test_new_batches_read_only_their_own_files(lake):
    # Clocks go forward on the first, and back on the second. The days between them stay unread too.
    days = [date(2026, 3, 29), date(2026, 10, 25)]
    for day in (*days, date(2026, 6, 1)):
        land(lake, day, day)
    declare(lake, *days)
    own = len(days) * ROWS_A_DAY

    def publish():
        lake.forget_queries()
        batches = lake.judge(*(word for day in days for word in ("--batch", day)))
        assert [batch["publication"]["rows_written"] for batch in batches.values()] == [ROWS_A_DAY] * 2
        return lake.rows_read("source_events"), lake.rows_read("published_batch")

    # The census scans the batches three times. The merge scans them twice, and three times a line for each partition.
    in_landing, _ = publish()
    assert set(in_landing) - {0} == {own, 3 * own, 2 * own + 3 * len(days)}

    # A correction also reads the published rows that it replaces, and the landing files that were corrected.
    lake.trino("update landing.source_events set record_id = record_id || '!' where happened_at > date '2026-01-02'")
    for read in publish():
        assert own <= max(read) < 7 * own < DAYS * ROWS_A_DAY / 20
