"""A database of its own that holds complete batches, and a project that gates it."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import psycopg2

from benchmarks.harness import GATE, Timing, timed

HERE = Path(__file__).parent
LANDING = HERE.parent / "tests" / "support" / "landing.sql"
SOURCES = """
sources:
  - name: landing
    schema: landing
    tables:
      - name: source_events
        config:
          loaded_at_field: loaded_at
          freshness: {warn_after: {count: 6, period: hour}, error_after: {count: 8, period: hour}}
          meta: {partition_gate: {key: [record_id], %s}}
      - name: expected_partitions
      - name: delivery_completion
"""


class Workload:
    def __init__(
        self,
        scratch: Path,
        name: str,
        *,
        tenants: int,
        rows: int,
        batches: int = 1,
        models: int = 0,
        settings: str = "",
    ) -> None:
        """`rows` is for each tenant of each batch, and `models` are the project's other models, each with a test.

        `settings` are more of the feed's settings, as YAML on one line.
        """
        self.name, self.folder, self.environment = name, scratch / name, {"PGDATABASE": name}
        self.project = self.folder / "gated"
        self.batches, self._shape = 0, {"tenants": tenants, "rows": rows}
        self.sql(f"create database {name}", database="postgres")
        self.sql(LANDING.read_text())
        self.load(batches)
        (self.project / "models").mkdir(parents=True)
        (self.project / "models" / "sources.yml").write_text(SOURCES % settings)
        for number in range(models):
            parent = f"model_{number // 2}" if number else "published_source_events"
            path = self.project / "models" / f"model_{number}.sql"
            path.write_text(f"select * from {{{{ ref('{parent}') }}}}")
            tests = f"models: [{{name: {path.stem}, columns: [{{name: record_id, data_tests: [not_null]}}]}}]"
            path.with_suffix(".yml").write_text(tests)
        timed(*GATE, "init", self.project, env=self.environment)
        # Fills dbt's parse cache and Python's bytecode cache.
        self.gate("run", "--audit-only", "--batch", "none", exits=(20,))

    def sql(self, statement: str, values: dict[str, int] | None = None, *, database: str | None = None) -> None:
        with closing(psycopg2.connect(dbname=database or self.name)) as connection:
            connection.autocommit = True
            connection.cursor().execute(statement, values)

    def load(self, batches: int) -> None:
        span = {"first": self.batches + 1, "last": self.batches + batches}
        self.sql((HERE / "load_batches.sql").read_text(), self._shape | span)
        self.sql("vacuum analyze")
        self.batches += batches

    def reset(self) -> None:
        """Forget all that was judged or copied, and leave the server nothing to write for an earlier contender."""
        self.sql("drop schema if exists analytics, analytics_partition_gate cascade; create schema analytics")
        self.sql("checkpoint")

    def gate(self, *arguments: str | Path, exits: Sequence[int] = (0,)) -> Timing:
        return timed(*GATE, *arguments, cwd=self.project, env=self.environment, exits=exits)

    def first_run(self, *arguments: str) -> Timing:
        self.reset()
        return self.gate("run", *arguments)

    def load_earlier(self, rows: int) -> None:
        """Land `batch_0`, with that many rows for each tenant."""
        self.sql((HERE / "load_batches.sql").read_text(), self._shape | {"rows": rows, "first": 0, "last": 0})
        self.sql("vacuum analyze")

    def publish_earlier(self) -> None:
        """Leave only `batch_0` published, and vacuumed as it would be by the next day."""
        self.first_run("--batch", "batch_0")
        self.sql("vacuum analyze")
        self.sql("checkpoint")
