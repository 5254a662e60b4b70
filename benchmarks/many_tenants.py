"""Dagster at 2,000 tenants, 500 scattered ones missing today, and 45 days shown."""

import argparse
import os
import random
import shutil
import statistics
import sys
import time
import urllib.request
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg

from benchmarks.harness import GATE, print_row, scratch_server, timed
from partition_gate_dagster import build_definitions
from partition_gate_dagster.demo import workspace
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.orchestration import internals
from partition_gate_dagster.orchestration.gated_feed import CHECKS, GatedFeed
from partition_gate_dagster.orchestration.mirror import Mirror
from partition_gate_dagster.orchestration.partitions import partitions_def
from partition_gate_dagster.project.project import Project
from tests.support.lab import LANDING_SQL, Lab
from tests.support.processes import running
from tests.support.programs import browser_page, eventually, free_port

SOURCE = dg.AssetKey(["landing", "source_events"])
# One event at a time takes minutes, so it is timed on this many tenants and scaled.
SAMPLE = 200


class Site:
    """A database with a feed of so many tenants, and a Dagster instance on stock dagster-postgres."""

    def __init__(self, scratch: Path, tenants: int) -> None:
        self.name, self.tenants = f"tenants_{tenants}", {f"tenant_{number:04}": 5 for number in range(tenants)}
        self.lab = Lab(scratch / self.name)
        self.lab.directory.mkdir()
        for database in (self.name, f"{self.name}_dagster"):
            self.lab.sql(f"create database {database}")
        os.environ.update(PGDATABASE=self.name, DAGSTER_HOME=str(self.lab.directory))
        os.environ["DAGSTER_POSTGRES_URL"] = f"postgresql+psycopg2:///{self.name}_dagster"
        shutil.copy(Path(workspace.__file__).with_name("dagster.yaml"), self.lab.directory)
        self.lab.sql(LANDING_SQL)
        self.lab.declare(calendar="45d")
        self.lab.write("defs.py", "import partition_gate_dagster as gate\ndefs = gate.build_definitions('.')\n")

    def deliver(self, days_ago: int, *, with_gaps: bool) -> None:
        day = datetime.now(UTC).date() - timedelta(days_ago)
        missing = random.Random(0).sample(list(self.tenants), len(self.tenants) // 4) if with_gaps else []
        self.lab.deliver(str(day), self.tenants, day, but=missing, due_in="-1 hour")

    def record(self) -> float:
        """Judge from the command line, then time the recording of those verdicts alone."""
        timed(*GATE, "run", cwd=self.lab.directory, exits=(0, 20))
        project = Project(self.lab.directory)
        feed = project.feed()
        keys = (SOURCE, dg.AssetKey("source_events_census"), dg.AssetKey("published_batch"))
        with dg.DagsterInstance.get() as instance, connect(project) as db:
            started = time.perf_counter()
            run = internals.finished_run(instance, "recording", "")
            for events in Mirror(instance, GatedFeed(project, feed, partitions_def(feed), *keys), db).updates():
                internals.store_events(instance, events, run)
            return time.perf_counter() - started

    def page_seconds(self, scratch: Path) -> float:
        """Time the partition page from navigation until it shows the failed count."""
        port, command = free_port(), (sys.executable, "-m", "dagster_webserver", "-f", "defs.py", "-h", "127.0.0.1")

        def is_up() -> bool:
            with suppress(OSError):
                return bool(urllib.request.urlopen(f"http://127.0.0.1:{port}/server_info"))
            return False

        with running(*command, "-p", port, log=scratch / "webserver.log", cwd=self.lab.directory):
            eventually(is_up, "the webserver")
            loads = []
            for _ in range(4):
                with browser_page() as page:
                    started = time.perf_counter()
                    page.goto(f"http://127.0.0.1:{port}/assets/landing/source_events?view=partitions")
                    page.get_by_text(f"Failed ({len(self.tenants) // 4})").wait_for(timeout=300_000)
                    loads.append(time.perf_counter() - started)
        return statistics.median(loads[1:])


def one_event_at_a_time(tenants: int) -> float:
    """Write each partition's four verdicts, and a materialization for the three in four that pass."""
    asset = dg.AssetKey("one_at_a_time")
    with dg.DagsterInstance.get() as instance:
        started = time.perf_counter()
        for number in range(SAMPLE):
            if number % 4:
                instance.report_runless_asset_event(dg.AssetMaterialization(asset, partition=str(number)))
            for check in CHECKS:
                instance.report_runless_asset_event(dg.AssetCheckEvaluation(asset, check, True, partition=str(number)))
        return (time.perf_counter() - started) * tenants / SAMPLE


def idle_tick_seconds(site: Site) -> float:
    definitions = build_definitions(site.lab.directory)
    sensor, ticks = definitions.resolve_sensor_def("source_events_completions"), []
    with dg.DagsterInstance.get() as instance:
        for _ in range(4):
            started = time.perf_counter()
            tick = sensor.evaluate_tick(dg.build_sensor_context(instance=instance, definitions=definitions))
            ticks.append(time.perf_counter() - started)
            assert not tick.run_requests
    return statistics.median(ticks[1:])


def main(days: int = 45) -> None:
    with scratch_server() as scratch:
        pages = {}
        for tenants in (20, 2000):
            site = Site(scratch, tenants)
            for days_ago in range(1, days):
                site.deliver(days_ago, with_gaps=False)
            site.record()
            site.deliver(0, with_gaps=True)
            recording = site.record()
            pages[tenants] = site.page_seconds(scratch)
        tick, naive = idle_tick_seconds(site), one_event_at_a_time(2000)
        site.deliver(days, with_gaps=True)
        site.lab.declare(calendar=f"{days + 1}d")
        with dg.DagsterInstance.get() as instance:
            before = instance.get_runs_count()
            execute = (sys.executable, "-m", "dagster", "job", "execute", "-f", "defs.py", "-j", "source_events_judge")
            run = timed(*execute, cwd=site.lab.directory)
            runs = instance.get_runs_count() - before
    faster, slower = naive / recording, pages[2000] / pages[20]
    print_row("Dagster runs for one batch", str(runs), "3", runs <= 3)
    print_row(
        "recording it, against one event at a time",
        f"{faster:.0f} x faster ({recording:.1f} s, {naive:.0f} s)",
        "5 x",
        faster >= 5,
    )
    print_row(
        "the partition page, against 20 tenants",
        f"{slower:.1f} x ({pages[2000]:.1f} s, {pages[20]:.1f} s)",
        "3 x",
        slower <= 3,
    )
    print_row("a run's memory", f"{run.megabytes:.0f} MB (in {run.seconds:.0f} s)", "700 MB", run.megabytes < 700)
    print(f"An idle tick takes {tick:.2f} s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=45, help="how many of the 45 days have verdicts")
    main(parser.parse_args().days)
