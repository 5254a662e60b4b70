"""What the benchmarks share: a server, a project, whole commands timed from a cold process, and a table."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg2

from partition_gate_dagster.demo.local_postgres import LocalPostgres

GATE = (sys.executable, "-m", "partition_gate_dagster")
STOPWATCH = Path(__file__).with_name("stopwatch.py")


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float = 0


@contextmanager
def scratch_server() -> Iterator[Path]:
    """Start a server with its usual durability, point the PG* variables at it, and give a scratch folder."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory(prefix="partition-gate-bench-") as scratch:
        server = LocalPostgres(Path(scratch) / "postgres")
        server.start()
        try:
            server.create_database("bench")
            os.environ.update(server.environment("bench"), DBT_SEND_ANONYMOUS_USAGE_STATS="false")
            yield Path(scratch)
        finally:
            server.destroy()


def sql(statement: str) -> Any:
    """Run a statement on the scratch server, and return the first value that it gives, if any."""
    with closing(psycopg2.connect()) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute(statement)
        return cursor.fetchall()[0][0] if cursor.description else None


def timed(
    *command: str | Path, cwd: Path | None = None, env: Mapping[str, str] = {}, exits: Sequence[int] = (0,)
) -> Timing:
    """Run a command to its end, and return its wall time and peak memory. `env` adds to the environment."""
    with tempfile.TemporaryFile() as figures:
        done = subprocess.run(
            [sys.executable, "-I", STOPWATCH, str(figures.fileno()), *command],
            cwd=cwd,
            env={**os.environ, **env},
            pass_fds=[figures.fileno()],
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode not in exits:
            raise SystemExit(f"{command} exited {done.returncode}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
        figures.seek(0)
        return Timing(*map(float, figures.read().split()))


def side_by_side(contenders: Mapping[str, Callable[[], Timing]], rounds: int = 3) -> dict[str, Timing]:
    """Take turns, so that a busy moment weighs on all alike, and return each one's medians."""
    samples: dict[str, list[Timing]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            samples[name].append(contender())
            print(f"{name}: {samples[name][-1].seconds:.2f} s", file=sys.stderr)
    return {
        name: Timing(statistics.median(t.seconds for t in taken), statistics.median(t.megabytes for t in taken))
        for name, taken in samples.items()
    }


def print_row(work: str, measured: str, target: str, met: bool) -> None:
    """Print one row of the table in docs/performance.md."""
    print(f"| {work} | {measured} | {target} | {'yes' if met else '**no**'} |", flush=True)
