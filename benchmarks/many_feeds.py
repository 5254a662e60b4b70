"""Dagster with 40 feeds against one: the CPU of loading the definitions, and of an idle minute under the daemon.

It reads CPU times from /proc, so it needs Linux.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
import yaml

from benchmarks.harness import print_row
from partition_gate_dagster.demo.local_postgres import LocalPostgres
from tests.support.dagster_lab import storage_url
from tests.support.lab import LANDING_SQL, Lab, feed_table
from tests.support.processes import running
from tests.support.programs import eventually, free_port
from tests.support.quick_dbt import quick_dbt

DAYS = 2
DEFINITIONS = "import partition_gate_dagster as gate\ndefs = gate.build_definitions('.')\n"
# What a code server does before it can answer.
LOAD = (
    "from defs import defs; from dagster._core.remote_representation.external_data import RepositorySnap;"
    "RepositorySnap.from_def(defs.get_repository_def(), defer_snapshots=True)"
)


class Deployment:
    """A PostgreSQL server, a code server and a daemon. Each feed has two days of four tenants, all published."""

    def __init__(self, stack: ExitStack, folder: Path, feeds: int) -> None:
        self.stack, self.folder, self.names = stack, folder, [f"feed_{number:02}" for number in range(feeds)]
        (folder / "project").mkdir(parents=True)
        server = LocalPostgres(folder / "postgres")
        server.start(durable=False)
        stack.callback(server.destroy)
        server.create_database("bench")
        os.environ.update(server.environment("bench"), DAGSTER_HOME=str(folder))
        self.environment, self.lab = dict(os.environ), Lab(folder / "project")
        # This process talks to two servers, so PGPASSWORD cannot serve both.
        url = storage_url(server).replace("@", f":{os.environ['PGPASSWORD']}@")
        settings = {"storage": {"postgres": {"postgres_url": url}}, "telemetry": {"enabled": False}}
        (folder / "dagster.yaml").write_text(yaml.safe_dump(settings))
        self.instance = stack.enter_context(dg.DagsterInstance.get())
        self.pids = [int(self.lab.column("select pg_read_file('postmaster.pid')")[0].split()[0])]
        self._publish()

    def _publish(self) -> None:
        lab, now = self.lab, datetime.now(UTC)
        lab.write("defs.py", DEFINITIONS)
        lab.sql(LANDING_SQL)
        for days_ago in range(1, DAYS + 1):
            day = (now - timedelta(days_ago)).date()
            lab.deliver(str(day), day=day)
        for name in self.names:
            lab.sql(f"create table {name} as table source_events")
        # It is about noon in this zone, far from the nightly sweep.
        zone = f"Etc/GMT{now.hour - 12:+}"
        lab.declare(*(feed_table(name, publish_as=f"published_{name}", timezone=zone) for name in self.names))
        with quick_dbt():
            assert lab.cli("run", "--all").exit_code == 0

    def load_seconds(self) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([sys.executable, "-c", LOAD], cwd=self.lab.directory, env=self.environment, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def start(self) -> None:
        port = free_port()
        commands = {
            "code": ("-m", "dagster", "api", "grpc", "-f", "defs.py", "--host", "127.0.0.1", "--port", port),
            "daemon": (
                *("-c", "from dagster._daemon.cli import main; main()"),
                *("run", "--grpc-host", "127.0.0.1", "--grpc-port", port),
            ),
        }
        for name, command in commands.items():
            log = self.folder / f"{name}.log"
            process = running(sys.executable, *command, log=log, cwd=self.lab.directory, env=self.environment)
            self.pids.append(self.stack.enter_context(process).pid)
            eventually(lambda: "Started Dagster code" in (self.folder / "code.log").read_text(), "the code server", 600)

    def is_up_to_date(self) -> bool:
        """Whether the sensors have recorded every feed. The summary is the last thing that they write."""
        time.sleep(5)
        keys = [dg.AssetKey(f"published_{name}") for name in self.names]
        return all(
            len(self.instance.get_materialized_partitions(key)) == 4 * DAYS
            and self.instance.fetch_observations(key, limit=1).records
            for key in keys
        )

    def project_ticks(self) -> int:
        """A busy machine fits in fewer than three or four ticks a minute, which flatters the figure."""
        return (self.folder / "daemon.log").read_text().count("_feeds skipped")

    def cpu_seconds(self) -> list[float]:
        """Return the CPU time so far of PostgreSQL, the code server and the daemon, each with its children."""
        ticks = dict.fromkeys(self.pids, 0)
        for path in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError):
                fields = path.read_text().rpartition(")")[2].split()
                for pid in ticks.keys() & {int(path.parent.name), int(fields[1])}:
                    ticks[pid] += sum(map(int, fields[11:15]))
        return [count / os.sysconf("SC_CLK_TCK") for count in ticks.values()]


def wait_for_quiet(minutes: float) -> None:
    """The hourly schedules start runs at seven minutes past, so the measurement must not span that."""
    while (7 - datetime.now(UTC).minute) % 60 <= minutes + 1:
        time.sleep(20)


def main(feeds: int, minutes: int) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["DBT_SEND_ANONYMOUS_USAGE_STATS"] = "false"
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="partition-gate-bench-")))
        both = [Deployment(stack, scratch / str(count), count) for count in (1, feeds)]
        rounds = [[deployment.load_seconds() for deployment in both] for _ in range(3)]
        one, many = map(statistics.median, zip(*rounds, strict=True))
        figures = f"{many / one:.1f} x ({many:.1f} s, {one:.1f} s)"
        print_row(f"CPU to load the definitions of {feeds} feeds, against one", figures, "5 x", many <= 5 * one)

        wait_for_quiet(minutes + 5)
        for deployment in both:
            deployment.start()
        for deployment in both:
            eventually(deployment.is_up_to_date, "the sensors to record every feed", 1200)
        time.sleep(45)
        runs = [deployment.instance.get_runs_count() for deployment in both]
        before, ticks = [deployment.cpu_seconds() for deployment in both], both[1].project_ticks()
        for minute in range(1, minutes + 1):
            time.sleep(60)
            spent = [
                [(now - then) / minute for now, then in zip(deployment.cpu_seconds(), earlier, strict=True)]
                for deployment, earlier in zip(both, before, strict=True)
            ]
            so_far = " and ".join(f"{sum(seconds):.1f} s" for seconds in spent)
            print(f"minute {minute}: {so_far} a minute, {both[1].project_ticks() - ticks} ticks", file=sys.stderr)
        assert runs == [deployment.instance.get_runs_count() for deployment in both], "Dagster was not idle"
    one, many = map(sum, spent)
    figures = f"{many / one:.1f} x ({many:.1f} s, {one:.1f} s)"
    print_row(f"CPU of an idle minute with {feeds} feeds, against one", figures, "5 x", many <= 5 * one)
    for deployment, (postgres, code, daemon) in zip(both, spent, strict=True):
        print(f"{len(deployment.names)}: PostgreSQL {postgres:.2f} s, code server {code:.2f} s, daemon {daemon:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--feeds", type=int, default=40)
    parser.add_argument("--minutes", type=int, default=10, help="each of 40 feeds' own sensors ticks once in 10")
    arguments = parser.parse_args()
    main(arguments.feeds, arguments.minutes)
