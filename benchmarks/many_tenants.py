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
from partition_gate_dagster import build_definitions, partitioned_dbt_assets
from partition_gate_dagster.demo import workspace
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.orchestration.event_log import EventLog
from partition_gate_dagster.orchestration.gated_feed import GatedFeed
from partition_gate_dagster.orchestration.loaded_project import load_project
from partition_gate_dagster.orchestration.mirror import Mirror
from tests.support.dagster_lab import DagsterLab
from tests.support.lab import LANDING_SQL, Lab
from tests.support.processes import running
from tests.support.programs import browser_page, eventually, free_port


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

    def deliver(self, days_ago: int, *, with_gaps: bool) -> dict[str, int]:
        """Deliver a batch, and return the tenants that were left out."""
        day = datetime.now(UTC).date() - timedelta(days_ago)
        missing = random.Random(0).sample(list(self.tenants), len(self.tenants) // 4) if with_gaps else []
        self.lab.deliver(str(day), self.tenants, day, but=missing, due_in="-1 hour")
        return {tenant: self.tenants[tenant] for tenant in missing}

    def record(self) -> float:
        """Judge from the command line, then time the recording of those verdicts alone."""
        timed(*GATE, "run", cwd=self.lab.directory, exits=(0, 20))
        project = load_project(self.lab.directory)
        gated = GatedFeed(project, project.feed("source_events"))
        with dg.DagsterInstance.get() as instance, connect(project.open()) as db:
            started = time.perf_counter()
            Mirror(EventLog(instance, gated), gated, db).record()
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


def model_runs(site: Site) -> tuple[int, float]:
    """Count and time the runs that bring a partitioned model up to date."""
    site.lab.write("models/mart.sql", (workspace.example_project() / "models/tenants/daily_totals.sql").read_text())
    mart = partitioned_dbt_assets(site.lab.directory, "source_events", select="mart")
    definitions = dg.Definitions.merge(build_definitions(site.lab.directory), dg.Definitions(assets=[mart]))
    runs, started = 0, time.perf_counter()
    with dg.DagsterInstance.get() as instance:
        graph = DagsterLab(site.lab, instance, definitions)
        while built := graph.build_models():
            assert built.success
            runs += 1
    return runs, time.perf_counter() - started


def idle_tick_seconds(site: Site) -> float:
    definitions = build_definitions(site.lab.directory)
    sensor, ticks, cursor = definitions.resolve_sensor_def("source_events_completions"), [], None
    with dg.DagsterInstance.get() as instance:
        for _ in range(4):
            started = time.perf_counter()
            tick = sensor.evaluate_tick(dg.build_sensor_context(instance, cursor, definitions=definitions))
            ticks.append(time.perf_counter() - started)
            cursor = tick.cursor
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
            missing = site.deliver(0, with_gaps=True)
            refusal = site.record()
            pages[tenants] = site.page_seconds(scratch)
        tick = idle_tick_seconds(site)
        model_runs(site)
        today = datetime.now(UTC).date()
        site.lab.land(str(today), missing, today)
        recovery = site.record()
        builds, building = model_runs(site)
        site.deliver(days, with_gaps=True)
        site.lab.declare(calendar=f"{days + 1}d")
        with dg.DagsterInstance.get() as instance:
            before = instance.get_runs_count()
            execute = (sys.executable, "-m", "dagster", "job", "execute", "-f", "defs.py", "-j", "source_events_judge")
            run = timed(*execute, cwd=site.lab.directory)
            runs = instance.get_runs_count() - before
    slower = pages[2000] / pages[20]
    print_row("Dagster runs for one batch", str(runs), "3", runs <= 3)
    print_row("recording its refusal", f"{refusal:.1f} s", "30 s", refusal <= 30)
    print_row("recording its recovery", f"{recovery:.1f} s", "30 s", recovery <= 30)
    print_row("runs to rebuild a partitioned model for it", f"{builds} (in {building:.0f} s)", "3", 0 < builds <= 3)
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
