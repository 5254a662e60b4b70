"""A year of a feed with 200 tenants: what it stores, what `prune` frees, and what a run and a sensor tick then cost.

Each day is a gate run of its own. One batch stays refused, and is judged hourly for 30 days as the schedule does it,
and for one more day as `run` from cron does, which writes a bundle each time.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.harness import GATE, Timing, print_row, scratch_server, side_by_side, timed
from benchmarks.many_tenants import Site, idle_tick_seconds
from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.gate.runner import run_gate
from partition_gate_dagster.project.project import Project

INPUTS = ("source_events", "expected_partitions", "delivery_completion")


class Feed:
    """A site that can take turns with another in one process."""

    def __init__(self, scratch: Path, tenants: int) -> None:
        self.site = Site(scratch, tenants)
        self.lab, self.environment, self.days_ago = self.site.lab, dict(os.environ), 365
        self.lab.declare(landing_retention="400d")
        for table in INPUTS:
            self.lab.sql(f"create index on {table} (batch_id)")

    def deliver(self, *, with_gaps: bool = False) -> None:
        os.environ.update(self.environment)
        self.days_ago -= 1
        self.site.deliver(self.days_ago, with_gaps=with_gaps)

    def judge(self, times: int = 1, *, automatic: bool = True) -> None:
        project = Project(self.lab.directory)
        for _ in range(times):
            run_gate(project, project.feed(), Request(automatic=automatic))

    def print_size(self, when: str) -> None:
        self.lab.sql("vacuum (full, analyze)")
        ledger = "select sum(pg_total_relation_size(relid)) from pg_stat_user_tables where schemaname like '%_gate'"
        files = [path for path in (self.lab.directory / "evidence").rglob("*") if path.is_file()]
        sizes = (*self.lab.column(ledger), sum(path.stat().st_size for path in files))
        bundles = sum(path.name == "run.json" for path in files)
        print(f"| {when} | {' | '.join(f'{size / 10**6:.1f} MB' for size in sizes)} | {bundles} |", flush=True)

    def next_run(self) -> Timing:
        self.deliver()
        return timed(*GATE, "run", cwd=self.lab.directory)

    def tick(self) -> Timing:
        os.environ.update(self.environment)
        return Timing(idle_tick_seconds(self.site))


def play_a_year(feed: Feed) -> None:
    for day in range(1, 366):
        feed.deliver(with_gaps=day == 365)
        feed.judge()
        print(f"day {day}", file=sys.stderr)
    feed.print_size("after 365 days")
    feed.judge(30 * 24)
    feed.print_size("and 720 scheduled runs on a refused batch")
    feed.judge(24, automatic=False)
    feed.print_size("and 24 runs on it from the command line")
    timed(*GATE, "prune", "--older-than", "1s", cwd=feed.lab.directory)
    feed.print_size("after `prune`")
    feed.lab.sql("delete from source_events where batch_id = (select max(batch_id) from source_events)")
    [batch] = feed.lab.column("select max(batch_id) from expected_partitions")
    feed.lab.land(batch, feed.site.tenants, batch)
    feed.judge()
    feed.site.record()


def compare(work: str, measure: Callable[[Feed], Timing], old: Feed, new: Feed) -> None:
    took = side_by_side({"old": partial(measure, old), "new": partial(measure, new)})
    late, early = took["old"].seconds, took["new"].seconds
    print_row(work, f"{late:.2f} s against {early:.2f} s: {late / early:.2f}x", "1.2x", late <= 1.2 * early)


def main() -> None:
    with scratch_server() as scratch:
        old = Feed(scratch, 200)
        play_a_year(old)
        # Sites are named by their size.
        new = Feed(scratch, 201)
        new.days_ago = 1
        new.next_run()
        new.site.record()
        compare("a sensor tick after a year, against the first day", Feed.tick, old, new)
        compare("a run after a year, against the first days", Feed.next_run, old, new)


if __name__ == "__main__":
    main()
