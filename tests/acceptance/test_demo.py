"""The demo as a newcomer meets it: installed from git, then in a browser with the real daemon and webserver."""

import csv
import os
import re
import shlex
import shutil
import subprocess
import sys
import urllib.request
from collections import Counter
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from unittest.mock import patch
from zoneinfo import ZoneInfo

import dagster as dg
import pytest

from partition_gate_dagster.demo import producer
from partition_gate_dagster.demo.definitions import example_definitions
from partition_gate_dagster.ledger.database import Database
from partition_gate_dagster.orchestration import feed_watch, internals
from partition_gate_dagster.orchestration.loaded_project import load_project
from partition_gate_dagster.project.profile import read_profile
from tests.support.dagster_lab import QUIET
from tests.support.installing import CHECKOUT, files_of, install_from_git, run
from tests.support.lab import Lab
from tests.support.pages import Reader, blocks_of
from tests.support.processes import running
from tests.support.programs import browser_page, eventually, free_port
from tests.support.site import PATIENCE_SECONDS, Site

GATE = (sys.executable, "-m", "partition_gate_dagster")
LOCATION = "/locations/partition_gate_dagster.demo.definitions"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Give the command and the package's folder."""
    return install_from_git(tmp_path_factory.mktemp("installed"))


@pytest.fixture(scope="module")
def demo(installed, tmp_path_factory):
    """Play the demo, and give its folder and what it printed."""
    folder = tmp_path_factory.mktemp("demo") / "my demo"
    try:
        printed = run(installed[0], "demo", "--dir", folder, cwd=folder.parent)
        with pytest.MonkeyPatch.context() as environment:
            for line in (folder / "env").read_text().splitlines():
                name, _, value = shlex.split(line)[1].partition("=")
                if name != "PATH":
                    environment.setenv(name, value)
            yield folder, printed
    finally:
        subprocess.run([*GATE, "demo", "reset", "--dir", folder], check=True)
        assert not folder.exists()


@pytest.fixture(scope="module")
def example(demo):
    return example_definitions(load_project(demo[0] / "project"))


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


def test_every_file_of_the_package_is_installed(installed):
    assert files_of(CHECKOUT / "partition_gate_dagster").items() <= files_of(installed[1]).items()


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
        "daily_totals has 4 green and 0 red",
    ]
    assert sorted(beats, key=story.index) == beats


def test_orders_wait_until_their_items_meet_the_control_total(demo):
    story = " ".join(demo[1].partition("3. Orders wait")[2].split())
    beats = ["CONTROL_TOTAL_MISMATCH", "published_orders holds 0 rows", "items holds 3 rows"]
    beats += ["published_orders has 2 green and 0 red", "orders holds 2 rows"]
    assert sorted(beats, key=story.index) == beats


def test_a_half_loaded_day_is_held_and_a_moved_sale_is_published_once(demo):
    story = " ".join(demo[1].partition("4. A table that changes")[2].split())
    beats = ["28 days published, 1 refused", "south 2026-09-22 LOW_VOLUME", "published_sales has 58 green and 0 red"]
    beats += ["is published on 2026-09-22 only"]
    assert sorted(beats, key=story.index) == beats
    lab, rows = Lab(demo[0] / "project"), "select sale_id, sold_on from {} order by 1"
    assert lab.sql(rows.format("published_sales")) == lab.sql(rows.format("tills.at_the_tills"))


def test_the_quickstarts_commands_run(demo):
    reader = Reader(Lab(demo[0] / "project"))
    reader.follow(blocks_of("../quickstart.md"))
    assert "MISSING_DELIVERY" in reader.printed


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


def test_every_asset_job_and_launchpad_field_of_the_example_has_a_description(example):
    for asset in example.resolve_asset_graph().asset_nodes:
        assert not re.search(r"\A(dbt \w+ \w+$|\Z)|```sql\s*```", asset.description or "", re.MULTILINE), asset.key
    for job in example.jobs:
        assert job.description
        for op in getattr(job, "nodes", ()):
            assert all(field.description for field in op.definition.config_field.config_type.fields.values())


def set_the_scene(lab, instance, definitions):
    """Leave the daemon two waivers, a withdrawal, a dropped partition and a refusal outside the calendar to show."""
    with Database(read_profile(lab.directory)) as db:
        producer.send_batch(db, "revised", date(2026, 9, 24), forgetting="tenant_c")
        producer.send_batch(db, "too old", date(2026, 9, 1), forgetting="tenant_a")
    # With so many recent runs, the sensor starts another only for a batch that is whole.
    judge = definitions.resolve_job_def("source_events_judge")
    for _ in range(feed_watch.MOST_RUNS):
        internals.finished_run(instance, judge.name, "Fills the throttle.", {**judge.tags, "user": "a test"})
    for feed, key in {"source_events": "2026-09-24|tenant_c", "weather": "2013-06-01|JFK"}.items():
        job = definitions.resolve_job_def(f"{feed}_gate")
        job.execute_in_process(QUIET, instance, key, raise_on_error=False, tags={"user": "a test"})
    lab.sql(
        "delete from expected_partitions where batch_id = 'revised' and tenant_id = 'tenant_c';"
        "update expected_partitions set manifest_revision = 'r2' where batch_id = 'revised';"
        "update delivery_completion set manifest_revision = 'r2' where batch_id = 'revised'"
    )
    signed = ("--by", "forecasting", "--reason", "the station was down")
    waive, new_year = ("waive", "--feed", "weather", *signed), ("--batch", "2013-01-01")
    for command in [
        ("authorize", "--feed", "source_events", "--batch", "revised", "--revision", "r2", *signed),
        (*waive, *new_year, "--expires", "2099-01-01T00:00Z"),
        (*waive, "--batch", "2013-12-30", "--expires", "1h"),
        ("run", "--feed", "weather", *new_year, "--batch", "2013-12-30"),
        (*waive, "--revoke", 2),
        ("withdraw", "--feed", "weather", "--batch", "2013-06-02", "--tenant", "LGA", *signed),
    ]:
        assert (done := lab.cli(*command)).exit_code == 0, done.stderr
    lab.cli("run", "--feed", "weather", "--batch", "2013-12-30", "--batch", "2013-06-02")


@pytest.fixture(scope="class")
def site(demo, example, tmp_path_factory):
    folder, port, scratch = demo[0], free_port(), tmp_path_factory.mktemp("ui")
    address, lab = f"http://127.0.0.1:{port}", Lab(folder / "project")
    weather = dg.AssetKey(["airports", "weather"])

    def is_up():
        with suppress(OSError):
            return urllib.request.urlopen(f"{address}/server_info").status == 200

    def is_recorded():
        """The sensor records the oldest date last, which is the waived one, and then the summaries."""
        last = internals.last_checks(instance, [dg.AssetCheckKey(weather, name) for name in ("coverage", "rows")])
        said = sorted(one.result.description[:12] for one in last.values() if one.result)
        return said == ["Fails for 1 ", "Fails for 49"]

    with browser_page() as page, dg.DagsterInstance.get() as instance:
        set_the_scene(lab, instance, example)
        with running(*GATE, "demo", "ui", "--dir", folder, "--port", port, log=scratch / "ui.log", cwd=scratch):
            page.set_default_timeout(120_000)
            eventually(is_up, "the webserver", PATIENCE_SECONDS)
            page.goto(address)
            eventually(is_recorded, "the sensor's first tick", PATIENCE_SECONDS)
            yield Site(page, instance, lab)


class TestThePages:
    """These share one daemon, one webserver and one tab. The last of them recovers what the others look at."""

    def test_the_overview_and_the_checks_pane_fail_while_any_partition_does(self, site):
        site.go("/assets/airports/weather?view=checks&checkDetail=coverage")
        site.see("Fails for 49 of 1,095 partitions: ROW_COUNT_MISMATCH (46), MISSING_DELIVERY (3).")
        site.go("/assets/airports/weather")
        results = site.page.get_by_text("Latest check results").locator("..")
        assert results.get_by_role("img", name="cancel").locator("..").inner_text() == "3"
        assert "Raw SQL" not in site.see("Hourly weather at three New York airports")

    def test_a_red_partitions_own_reason_is_one_click_away(self, site):
        site.partition("published_weather", "2013-08-22|JFK")
        site.see("failed, and did not materialize")
        site.page.get_by_role("button", name="View all historical events").click()
        site.see("ROW_COUNT_MISMATCH; declared 24, landed 21 | The producer must act")

    def test_a_waived_partition_has_no_banner_and_says_when_its_waiver_ends(self, site):
        site.partition("airports/weather", "2013-01-01|EWR")
        shown = site.see("waiver 1 by forecasting (the station was down) expires at 2099-01-01 00:00:00 UTC")
        assert not re.search("did not materialize|RECOVER", shown)
        site.partition("airports/weather", "2013-12-30|EWR")
        site.page.get_by_role("button", name="View all historical events").click()
        site.see("Waiver 2 by forecasting (the station was down) has ended")

    def test_a_withdrawn_partition_says_who_took_it_back_and_a_published_one_gives_its_totals(self, site):
        site.partition("published_weather", "2013-06-02|LGA")
        site.see("failed, and did not materialize", "WITHDRAWN (by forecasting: the station was down)")
        site.partition("published_order_items", "2026-09-22|south")
        assert "did not materialize" not in site.see("amount_total 4.50 of 4.50")

    def test_a_refusal_outside_the_calendar_fails_the_sensors_run_and_says_why(self, site):
        run = site.ended("source_events_judge")
        assert run.is_failure
        site.go(f"/runs/{run.run_id}?logs=type:STEP_FAILURE")
        site.see("the feed's `calendar` is 2026-09-22 to", "tenant_a on 2026-09-01 (batch too old): MISSING_DELIVERY")

    def test_a_batch_that_is_whole_under_a_new_revision_does_not_wait_and_what_it_dropped_fails_no_check(self, site):
        site.ended("source_events_judge")
        site.partition("published_batch", "2026-09-24|tenant_a")
        site.see("r2", "revised")
        site.go("/assets/landing/source_events?view=checks&checkDetail=coverage")
        assert "tenant_c" not in site.see("Fails for 1 of 11 partitions", "2026-09-23|tenant_b")
        site.partition("landing/source_events", "2026-09-24|tenant_c")
        assert "did not materialize" not in site.see("Failed (1)")

    def test_runs_that_nobody_launched_say_what_they_are(self, site):
        site.go("/runs")
        shown = site.see("Partition Gate", "Marks failing partitions red", "Records the gate's verdicts")
        assert not re.search("Manually launched|Failed to start", shown)

    def test_control_tables_are_not_shown_as_unfilled_and_the_waive_form_names_no_tenant(self, site):
        site.go(f"{LOCATION}/asset-groups/source_events")
        site.see("% filled (1 failed)")
        assert "filled" not in site.page.get_by_text("expected_partitions").last.locator("../../..").inner_text()
        site.go(f"{LOCATION}/jobs/source_events_waive/playground")
        site.see("all_tenants: false")

    def test_the_documented_recovery_succeeds_and_rebuilds_the_mart(self, site):
        page, lab = site.page, site.lab
        site.go(f"{LOCATION}/jobs/source_events_recover")
        page.get_by_role("tab", name="Launchpad").click()
        page.get_by_role("button", name="Launch Run").click()
        assert site.ended("source_events_recover").is_success
        assert lab.column("select count(*) from published_batch_status where state <> 'published'") == [0]
        assert lab.sql("select 1 from delivery_completion group by tenant_id, batch_id having count(*) > 1") == []

        site.partition("landing/source_events", "2026-09-23|tenant_b")
        assert not re.search("did not materialize|RECOVER", site.see("Failed (0)"))
        site.go("/assets/landing/source_events?view=checks&checkDetail=coverage")
        site.see("Passes for 11 partitions.")
        mart = dg.AssetKey("daily_totals")
        eventually(lambda: len(site.instance.get_materialized_partitions(mart)) == 11, "the mart", PATIENCE_SECONDS)
        assert lab.column("select sum(events) from daily_totals") == [len(lab.published())]
        for launched in site.instance.get_runs():
            if "weather" not in launched.job_name:
                assert os.environ["PGPASSWORD"] not in str(site.instance.all_logs(launched.run_id))


class TestLateRows:
    """`demo late-rows` on the same server, and then the example that it leaves, in Dagster."""

    def test_the_demo_loses_rows_under_a_green_dbt_then_diagnoses_and_repairs_them(self, demo):
        lab = Lab(demo[0] / "project")
        with patch.dict(os.environ):
            done = lab.cli("demo", "late-rows", "--dir", demo[0])
        assert done.exit_code == 0, done.stderr
        assert done.stdout.count("dbt build: 3 success, 4 pass") == 2
        assert "The loss fits an event-time watermark: 4,800 of 4,800" in done.stdout
        assert re.search(r"unsafe +stg_shipment_events", done.stdout)
        assert "dbt wrote 4,800 rows to stg_shipment_events" in done.stdout
        [delivered] = lab.column(
            "select count(distinct shipment_id) from freight.shipment_events where event_type = 'delivered'"
        )
        assert f"{delivered - 1200:,} before, {delivered:,} after" in done.stdout

    def test_the_asset_check_warns_and_the_job_repairs(self, demo, example):
        lab, staging = Lab(demo[0] / "project"), dg.AssetKey("stg_shipment_events")
        lost = len(
            lab.sql("delete from stg_shipment_events where event_timestamp::date = current_date - 3 returning 1")
        )
        # This spares dbt's own process a parse of the whole project.
        shutil.copy(lab.directory / "target" / "partition_gate" / "partial_parse.msgpack", lab.directory / "target")
        models = [asset for asset in example.assets if staging in getattr(asset, "keys", ())]
        check = dg.AssetSelection.checks(dg.AssetCheckKey(staging, "holds_every_raw_event"))
        checking = dg.Definitions(models, jobs=[dg.define_asset_job("check", check)], resources=example.resources)
        (evaluation,) = checking.resolve_job_def("check").execute_in_process(QUIET).get_asset_check_evaluations()
        assert (evaluation.passed, evaluation.severity) == (False, dg.AssetCheckSeverity.WARN)

        def repair(**config):
            run_config = {**QUIET, "ops": {"merge_missing_keys": {"config": config}}}
            return example.resolve_job_def("repair_late_rows").execute_in_process(run_config, raise_on_error=False)

        def facts(result):
            (observed,) = result.asset_observations_for_node("merge_missing_keys")
            return observed.metadata["missing_rows"].value, observed.metadata["rows_written"].value

        assert not repair(models=["stg_shipments"]).success
        assert facts(repair(dry_run=True)) == (lost, 0)
        repaired = repair()
        assert facts(repaired) == (0, lost)
        rebuilt = [event.asset_key.path[-1] for event in repaired.get_asset_materialization_events()]
        assert rebuilt == ["stg_shipment_events", "int_shipment_lifecycle", "fct_shipments"]


def test_the_demo_stops_by_command_and_keeps_its_data(demo):
    folder = demo[0]
    subprocess.run([*GATE, "demo", "stop", "--dir", folder], check=True)
    assert "Cannot connect to PostgreSQL" in Lab(folder / "project").cli("missing", "--feed", "weather").stderr
    assert (folder / "evidence" / "weather").is_dir()
