"""Where a gate run's time goes, at 1M and 10M rows, beside the statements of the naive baseline."""

import json
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

STEPS = {
    "parse": "import dbt, and parse the project",
    "run": "`dbt run`: the census",
    "test": "`dbt test`",
    "source": "`dbt source freshness`",
    "warehouses/postgres/copy_rows.sql": "copy the rows",
    "do {{ body }}": "update the index",
}
REST = "start, ledger and evidence"
NAIVE = ("naive SQL: counts", None, "naive SQL: duplicate keys", "naive SQL: copy")


def clock_one_run(figures: Path) -> None:
    """Run the gate in this process, and write how long each step took."""
    from partition_gate_dagster.cli import main as gate
    from partition_gate_dagster.ledger.database import Database
    from partition_gate_dagster.project.dbt import Dbt

    spent: Counter[str] = Counter()

    def clocked(method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def call(self: object, what: Any, /, **values: object) -> Any:
            started = time.perf_counter()
            try:
                return method(self, what, **values)
            finally:
                spent[what if isinstance(what, str) else what[0]] += time.perf_counter() - started

        return call

    Dbt.invoke, Database.execute, Database.column = map(clocked, (Dbt.invoke, Database.execute, Database.column))
    sys.argv[1:] = ["run", "--batch", "batch_1"]
    with suppress(SystemExit):
        gate()
    figures.write_text(json.dumps({label: spent[step] for step, label in STEPS.items()}))


def main() -> None:
    from benchmarks.baselines import HERE
    from benchmarks.harness import scratch_server, timed
    from benchmarks.workload import Workload

    def sample(work: Workload) -> dict[str, float]:
        figures = work.folder / "steps.json"
        work.publish_earlier()
        whole = timed(sys.executable, "-P", __file__, figures, cwd=work.project, env=work.environment)
        steps = json.loads(figures.read_text())
        work.reset()
        naive = ["psql", "--no-psqlrc", work.name, "--command", r"\timing", "--file", HERE / "naive.sql"]
        times = re.findall(r"^Time: ([\d.]+)", subprocess.check_output(naive, text=True), re.MULTILINE)
        theirs = {name: float(ms) / 1000 for name, ms in zip(NAIVE, times, strict=True) if name}
        return steps | {REST: whole.seconds - sum(steps.values())} | theirs

    with scratch_server() as scratch:
        sizes = [Workload(scratch, f"rows_{count}m", tenants=1000, rows=count * 1000) for count in (1, 10)]
        for work in sizes:
            work.load_earlier(rows=1000)
        columns = [[sample(work) for _ in range(3)] for work in sizes]
    for step in columns[0][0]:
        medians = (statistics.median(taken[step] for taken in samples) for samples in columns)
        print(f"| {step} | {' | '.join(f'{seconds:.1f} s' for seconds in medians)} |")


if __name__ == "__main__":
    clock_one_run(Path(sys.argv[1])) if sys.argv[1:] else main()
