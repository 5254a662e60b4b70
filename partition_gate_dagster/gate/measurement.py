"""dbt's part of a gate run: the census, the tests and the source's freshness, over one parsed graph."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from partition_gate_dagster.evidence import layout
from partition_gate_dagster.evidence.records import RequiredTest, RowTestResult
from partition_gate_dagster.gate import dbt_tests
from partition_gate_dagster.ledger.database import Database, WarehouseError
from partition_gate_dagster.project.dbt import Invocation, summary
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.project.row_tests import row_tests
from partition_gate_dagster.templates import Sql
from partition_gate_dagster.warehouses.postgres.inputs import Landing

_SELECTED = "partition_gate_selected"
# A test's status, failures and message.
_Outcome = dict[str, Any]


@dataclass
class Measurement:
    """What came of dbt's work. Its artifacts are in the bundle's folder, and the census is in the ledger."""

    counted: bool = False
    required_tests: list[RequiredTest] = field(default_factory=list)
    row_tests: list[RowTestResult] = field(default_factory=list)
    invocations: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


class Measurer:
    def __init__(
        self, project: Project, feed: Feed, landing: Landing, gate_run_id: str, batch_ids: list[str], bundle: Path
    ) -> None:
        self._project, self._feed, self._landing = project, feed, landing
        self._gate_run_id, self._batch_ids, self._bundle = gate_run_id, batch_ids, bundle
        self._scope = landing.batch.among(batch_ids)
        self._graph = project.take_graph()
        self._measurement = Measurement()

    def measure(self, db: Database, progress: Callable[[str], None], *, publishing: bool) -> Measurement:
        progress("Counting what landed")
        self._count(publishing)
        if self._measurement.counted:
            self._drop_hooks()
            progress("Running dbt tests")
            self._test(db)
            self._record_source_freshness()
        return self._measurement

    def _count(self, publishing: bool) -> None:
        own = [self._feed.census, self._feed.published] if publishing else [self._feed.census]
        models = [self._graph.nodes[node.unique_id] for node in own]
        done = self._invoke(["run", "--no-empty"], models, layout.DBT_RUN_RESULTS)
        succeeded = {result.node.unique_id for result in done.results if str(result.status) == "success"}
        self._measurement.counted = self._feed.census.unique_id in succeeded
        if not done.success or not all(node.unique_id in succeeded for node in own):
            failures = done.failures() or ["it was deselected, or one of the project's hooks failed"]
            self._measurement.problems += [f"dbt could not run the census: {failure}" for failure in failures]
        self._keep_compiled(models[0])

    def _test(self, db: Database) -> None:
        verdicts = dbt_tests.verdict_tests(self._graph, self._feed)
        users = row_tests(self._graph, self._feed)
        self._measurement.required_tests = [
            RequiredTest(
                name=test.name if test else f"{verdict}_verdict", unique_id=test and test.unique_id, verdict=verdict
            )
            for verdict, test in verdicts.items()
        ] + [RequiredTest(name=test.name, unique_id=test.unique_id, verdict=None) for test in users]
        ours = [test for test in verdicts.values() if test]
        for test in ours:
            dbt_tests.make_strict(test)
        for test in users:
            dbt_tests.confine(self._graph, test, self._feed, self._scope)
        for test in ours + users:
            # Stored failures would be copies of payload rows, and would race between gates.
            test.config.store_failures, test.config.store_failures_as = False, None
        done = self._invoke(["test"], ours + users, layout.DBT_TEST_RESULTS)
        if done.error:
            self._measurement.problems.append(f"dbt could not run the tests: {done.error}")
        users_ids = {test.unique_id for test in users}
        for result in done.results:
            self._keep_compiled(result.node)
            if result.node.unique_id in users_ids:
                self._measurement.row_tests += self._by_batch(db, result)

    def _by_batch(self, db: Database, result: Any) -> list[RowTestResult]:
        """Attribute a user's test to each batch."""
        test, status = result.node, str(result.status)
        message = summary(result.message) if status == "error" else None
        outcome = {"status": status, "failures": result.failures, "message": message}
        if status == "skipped" or self._scope not in (test.compiled_code or ""):
            outcomes = dict.fromkeys(self._batch_ids, outcome)
        else:
            outcomes = self._narrow(db, test, self._batch_ids, outcome)
        common = {"gate_run_id": self._gate_run_id, "unique_id": test.unique_id, "name": test.name}
        return [RowTestResult(**common, batch_id=batch_id, **outcome) for batch_id, outcome in outcomes.items()]

    def _narrow(self, db: Database, test: Any, batch_ids: list[str], outcome: _Outcome) -> dict[str, _Outcome]:
        """Run a test again on fewer batches, until its outcome on several says how it comes out on each."""
        monotone = dbt_tests.passes_for_each_if_for_all(test)
        if len(batch_ids) <= 1 or (monotone and outcome["status"] == "pass"):
            return dict.fromkeys(batch_ids, outcome)
        half = len(batch_ids) // 2
        parts = [batch_ids[:half], batch_ids[half:]] if monotone else [[batch_id] for batch_id in batch_ids]
        outcomes: dict[str, _Outcome] = {}
        for part in parts:
            outcomes |= self._narrow(db, test, part, self._run_on(db, test, part))
        return outcomes

    def _run_on(self, db: Database, test: Any, batch_ids: list[str]) -> _Outcome:
        config = test.config
        try:
            with db.snapshot([self._landing.relation], self._feed.settings.timezone):
                [row] = db.rows(
                    "gate/run_row_test",
                    compiled=Sql(test.compiled_code.replace(self._scope, self._landing.batch.among(batch_ids))),
                    limit=config.limit,
                    **{name: Sql(getattr(config, name)) for name in ("fail_calc", "warn_if", "error_if")},
                )
        except WarehouseError as error:
            return {"status": "error", "failures": None, "message": str(error)}
        if None in row.values():
            return {"status": "error", "failures": None, "message": "its fail_calc is NULL."}
        failed = row["should_error"] and config.severity.lower() == "error"
        return {
            "status": "fail" if failed else "warn" if row["should_warn"] else "pass",
            "failures": int(row["failures"]),
        }

    def _record_source_freshness(self) -> None:
        """Run dbt's own check for the record. The verdict comes from the census, which measures each batch apart."""
        source = self._graph.sources[self._feed.landing.unique_id]
        source.loaded_at_field = f"{self._landing.loaded_at}::timestamptz"
        source.freshness.filter = self._scope
        self._invoke(["source", "freshness"], [source], layout.DBT_SOURCES)

    def _drop_hooks(self) -> None:
        """Let the project's on-run-start and on-run-end hooks fire once a gate run, not once a dbt command."""
        for node in self._graph.nodes.values():
            if node.resource_type == "operation":
                node.tags = []

    def _invoke(self, command: list[str], nodes: Sequence[Any], artifact: str) -> Invocation:
        tag = f"{_SELECTED}_{command[0]}"
        for node in nodes:
            node.tags = [*node.tags, tag]
        target = self._bundle.parent / command[0]
        done = self._project.dbt.invoke(
            [
                *command,
                *("--select", f"tag:{tag}", "--vars", json.dumps({"partition_gate_run_id": self._gate_run_id})),
                *("--indirect-selection=empty", "--no-populate-cache", "--no-fail-fast", "--no-defer"),
                # dbt would also write out the whole project's graph, each time.
                "--no-write-json",
            ],
            target_path=target,
            graph=self._graph,
            timezone=self._feed.settings.timezone,
        )
        if done.result is not None:
            written = self._bundle / artifact
            done.result.write(str(written))
            self._measurement.invocations[artifact] = json.loads(written.read_bytes())["metadata"]["invocation_id"]
        elif done.success or command[0] == "source":
            self._measurement.problems.append(
                f"dbt wrote no {Path(artifact).name}: {done.error or 'nothing was selected'}"
            )
        return done

    def _keep_compiled(self, node: Any) -> None:
        if getattr(node, "compiled_code", None):
            path = self._bundle / layout.compiled_sql(node.unique_id)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(node.compiled_code, encoding="utf-8")
