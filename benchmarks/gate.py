"""The gate beside other ways to do its job, and beside itself at other sizes.

Run it with `python -m benchmarks.gate [SECTION]...`.
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import baselines
from benchmarks.harness import Timing, print_row, scratch_server, side_by_side, timed
from benchmarks.workload import Workload

FIRST = ("--batch", "batch_1")


def millions(scratch: Path, count: int, purpose: str) -> Workload:
    return Workload(scratch, f"{purpose}_{count}m", tenants=1000, rows=count * 1000)


def next_run(work: Workload) -> Timing:
    work.publish_earlier()
    return work.gate("run", *FIRST)


def compare(work: str, ours: Timing, theirs: Timing, most: float) -> None:
    ratio = ours.seconds / theirs.seconds
    measured = f"{ours.seconds:.2f} s against {theirs.seconds:.2f} s: {ratio:.2f}x"
    print_row(work, measured, "faster" if most == 1 else f"{most:g}x", ratio <= most)


def publish(scratch: Path) -> None:
    memory = {}
    for count, most in ((1, 2), (10, 1.3)):
        work = millions(scratch, count, "publish")
        work.load_earlier(rows=1000)
        contenders = {"gate": partial(next_run, work), "naive SQL": partial(baselines.naive_sql, work)}
        took = side_by_side(contenders, rounds=5 if count == 1 else 3)
        compare(f"judge and publish {count}M rows, against naive SQL", took["gate"], took["naive SQL"], most)
        memory[count] = took["gate"].megabytes
        work.reset()
    print_row(
        "our process's memory at 10M rows, against 1M",
        f"{memory[10]:.0f} MB against {memory[1]:.0f} MB: {memory[10] / memory[1]:.2f}x",
        "1.1x, and under 300 MB",
        memory[10] <= 1.1 * memory[1] and memory[10] < 300,
    )


def audit(scratch: Path) -> None:
    others = {
        "Soda Core": baselines.soda,
        "Great Expectations": baselines.great_expectations,
        "dbt by hand": baselines.dbt_by_hand,
    }
    short = Workload(scratch, "short", tenants=2, rows=2)
    short.sql("delete from landing.source_events where tenant_id = 'tenant_2'")
    for other in others.values():
        # A baseline that missed the absent tenant would not be doing the job.
        other(short, exits=(1,))
    for count, targets in ((1, dict.fromkeys(others, 1.0) | {"Soda Core": 1.5}), (10, {"Soda Core": 1.0})):
        work = millions(scratch, count, "audit")
        contenders = {name: partial(others[name], work) for name in targets}
        took = side_by_side({"gate": partial(work.first_run, *FIRST, "--audit-only"), **contenders})
        for name, most in targets.items():
            compare(f"`--audit-only`, {count}M rows, against {name}", took["gate"], took[name], most)


def _pair(work: str, large: Callable[[], Timing], small: Callable[[], Timing], most: float) -> None:
    took = side_by_side({"large": large, "small": small})
    compare(work, took["large"], took["small"], most)


def batches(scratch: Path) -> None:
    year = Workload(scratch, "year", tenants=10, rows=274, batches=365)
    one = Workload(scratch, "one_batch", tenants=10, rows=274 * 365)
    _pair("365 batches, against one of the same 1M rows", year.first_run, one.first_run, 2)


def history(scratch: Path) -> None:
    _beside_history(scratch, "plain", "")


def changing(scratch: Path) -> None:
    _beside_history(scratch, "changing", "key_scope: feed, counts: at_least, max_removed: 10%, min_volume: 60%")


def _beside_history(scratch: Path, name: str, settings: str) -> None:
    old, new = (Workload(scratch, f"{name}_{n}", tenants=50, rows=40, batches=n, settings=settings) for n in (700, 0))
    for work in (old, new):
        work.sql("create index on landing.source_events (batch_id, loaded_at)")
        work.first_run()

    def next_batch(work: Workload, *, named: bool) -> Timing:
        if work is new:
            work.reset()
            work.sql("truncate landing.source_events, landing.expected_partitions, landing.delivery_completion")
            work.gate("run")
        work.load(1)
        return work.gate("run", *["--batch", f"batch_{work.batches}"] * named)

    for named, how in ((True, "named"), (False, "found by `run`")):
        contenders = [partial(next_batch, work, named=named) for work in (old, new)]
        _pair(f"a new batch of a {name} feed, {how}, beside 700 old ones, against none", *contenders, 1.2)


def authorize(scratch: Path) -> None:
    many, few = (Workload(scratch, f"ruled_{n}", tenants=10, rows=1, batches=n) for n in (1500, 150))
    signed = ("--from", "1900-01-01", "--to", "2100-01-01", "--by", "benchmark", "--reason", "to be timed")
    for work in (many, few):
        work.first_run()
    contenders = [partial(work.gate, "authorize", *signed) for work in (many, few)]
    _pair("`authorize` over 1,500 batches, against 150", *contenders, 20)


def tenants(scratch: Path) -> None:
    many, few = (Workload(scratch, f"tenants_{n}", tenants=n, rows=50) for n in (20_000, 2_000))
    _pair("20,000 tenants against 2,000, 50 rows each", many.first_run, few.first_run, 11)


def startup(scratch: Path) -> None:
    work = Workload(scratch, "startup", tenants=4, rows=2)
    work.first_run()
    bundle = max((work.project / "evidence" / "source_events").iterdir())
    commands = {"--help": [], "status": [], "verify": [bundle]}
    contenders = {name: partial(work.gate, name, *arguments) for name, arguments in commands.items()}
    took = side_by_side({"dbt": partial(timed, sys.executable, "-c", "import dbt.cli.main"), **contenders}, rounds=5)
    for name in commands:
        compare(f"`{name}`, against importing dbt", took[name], took["dbt"], 0.3)


def models(scratch: Path) -> None:
    large, small = (Workload(scratch, f"models_{n}", tenants=4, rows=2, models=n) for n in (300, 0))
    _pair("a project with 300 other models, against none", large.first_run, small.first_run, 1.5)


SECTIONS = {
    section.__name__: section
    for section in (publish, audit, batches, history, changing, authorize, tenants, startup, models)
}


def main(*names: str) -> None:
    if unknown := set(names) - SECTIONS.keys():
        raise SystemExit(f"There is no section {', '.join(sorted(unknown))}. Choose from: {', '.join(SECTIONS)}.")
    with scratch_server() as scratch:
        for name in names or SECTIONS:
            SECTIONS[name](scratch)


if __name__ == "__main__":
    main(*sys.argv[1:])
