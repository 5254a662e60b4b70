"""The demo, as a newcomer meets it: from a wheel, then in Dagster with its real daemon and webserver in a browser."""

import csv
import os
import shlex
import subprocess
import sys
import urllib.request
from collections import Counter
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import dagster as dg
import pytest

from partition_gate_dagster.demo import producer
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.project.profile import read_profile
from tests.support.installing import install_wheel, run
from tests.support.lab import Lab
from tests.support.processes import running
from tests.support.programs import browser_page, eventually, free_port

GATE = (sys.executable, "-m", "partition_gate_dagster")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Play the demo, and give its folder and what it printed."""
    folder = tmp_path_factory.mktemp("demo") / "my demo"
    installed, _ = install_wheel(folder.parent)
    try:
        printed = run(installed, "demo", "--dir", folder, cwd=folder.parent)
        with pytest.MonkeyPatch.context() as patch:
            for line in (folder / "env").read_text().splitlines():
                name, _, value = shlex.split(line)[1].partition("=")
                if name != "PATH":
                    patch.setenv(name, value)
            yield folder, printed
    finally:
        subprocess.run([*GATE, "demo", "reset", "--dir", folder], check=True)
        assert not folder.exists()


def weather_gaps():
    """Count the source file's rows against the local hours of 2013, with no help from the gate."""
    zone = ZoneInfo("America/New_York")
    new_year = datetime(2013, 1, 1, tzinfo=zone).astimezone(UTC)
    hours = Counter((new_year + timedelta(hours=hour)).astimezone(zone).date() for hour in range(365 * 24))
    with producer.weather_file().open() as stream:
        rows = csv.DictReader(stream)
        landed = Counter(
            (row["origin"], datetime.fromisoformat(row["time_hour"]).astimezone(zone).date()) for row in rows
        )
    return {
        (airport, day.isoformat(), expected, landed[airport, day])
        for airport in ("EWR", "JFK", "LGA")
        for day, expected in hours.items()
        if landed[airport, day] != expected
    }


def test_dbt_is_green_while_the_gate_refuses_the_missing_tenant_until_it_delivers(demo):
    story = " ".join(demo[1].split())
    beats = [
        "pass dbt source freshness",
        "pass dbt test: source_not_null",
        "pass dbt test: source_unique",
        "1 RECOVER",
        "tenant_c 2026-09-22 MISSING_DELIVERY 2 0",
        "landing/source_events has 3 green and 1 red",
        "published_batch holds 0 rows",
        "1 PUBLISH",
        "published_batch has 4 green and 0 red",
        "published_batch holds 6 rows",
    ]
    assert sorted(beats, key=story.index) == beats


def test_the_weather_year_has_exactly_its_52_gaps(demo):
    lab = Lab(demo[0] / "project")
    columns = ("tenant_id", "business_date", "expected_row_count", "observed_row_count")
    missing = lab.cli("missing", "--feed", "weather", "--json").json["partitions"]
    assert {tuple(gap[column] for column in columns) for gap in missing} == weather_gaps()
    assert len(missing) == 52
    days = dict(lab.sql("select state, count(distinct batch_id) from published_weather_status group by state"))
    assert days == {"published": 340, "held": 25}
    assert lab.column("select count(*) from published_weather") == [24_477]
    assert "airports/weather has 1,043 green and 52 red" in demo[1]


def test_the_sensor_shows_an_overdue_tenant_in_red_and_a_backfill_from_the_ui_publishes_it(demo, tmp_path):
    folder, port = demo[0], free_port()
    site, lab = f"http://127.0.0.1:{port}", Lab(folder / "project")
    mart = dg.AssetKey("daily_totals")

    def is_up():
        with suppress(OSError):
            return urllib.request.urlopen(f"{site}/server_info").status == 200

    with (
        browser_page() as page,
        running(*GATE, "demo", "ui", "--dir", folder, "--port", port, log=tmp_path / "ui.log", cwd=tmp_path),
        dg.DagsterInstance.get() as instance,
    ):
        page.set_default_timeout(120_000)
        with Database(read_profile(lab.directory)) as db:
            producer.send_batch(db, "2026-09-25", date(2026, 9, 24), forgetting="tenant_c")
        by_sensor = dg.RunsFilter(
            tags={"dagster/sensor_name": "source_events_completions"}, statuses=[dg.DagsterRunStatus.SUCCESS]
        )
        eventually(lambda: instance.get_runs_count(by_sensor), "the sensor's run", 240)
        eventually(is_up, "the webserver")
        page.goto(f"{site}/assets/landing/source_events?view=partitions")
        page.get_by_text("Failed (2)").wait_for()
        assert len(lab.published()) == 6
        assert instance.get_latest_materialization_event(mart) is None

        page.get_by_role("button", name="Materialize").first.click()
        dialog = page.get_by_role("dialog")
        dialog.get_by_role("textbox").first.fill("[2026-09-22...2026-09-24]")
        dialog.get_by_role("textbox").first.press("Enter")
        dialog.get_by_role("button", name="All").last.click()
        dialog.get_by_text("Backfill only failed and missing").click()
        dialog.get_by_role("button", name="Launch").click()
        eventually(lambda: len(lab.published()) == 18, "the backfill", 240)
        assert len(instance.get_backfills()) == 1
        reloaded = "select tenant_id, batch_id from delivery_completion group by 1, 2 having count(*) > 1"
        assert lab.sql(reloaded) == []

        def mart_rows():
            return instance.get_latest_materialization_event(mart) and lab.column("select events from daily_totals")

        eventually(lambda: mart_rows() == [6, 6, 6], "the mart", 240)
        page.goto(f"{site}/assets/published_batch?view=partitions")
        page.get_by_text("Materialized (12)").wait_for()
        page.get_by_text("Failed (0)").wait_for()
        for launched in instance.get_runs():
            assert os.environ["PGPASSWORD"] not in str(
                instance.all_logs(launched.run_id) if "weather" not in launched.job_name else ""
            )


def test_the_demo_stops_by_command_and_keeps_its_data(demo):
    folder = demo[0]
    subprocess.run([*GATE, "demo", "stop", "--dir", folder], check=True)
    assert "Cannot connect to PostgreSQL" in Lab(folder / "project").cli("missing", "--feed", "weather").stderr
    assert (folder / "evidence" / "weather").is_dir()
