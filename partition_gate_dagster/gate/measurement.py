"""Measures a run's batches on its pin: dbt takes the census, the ledger applies the rules, and dbt runs the tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from partition_gate_dagster.evidence import layout
from partition_gate_dagster.evidence.records import BatchReport, RequiredTest, RowTestResult
from partition_gate_dagster.gate.context import Context
from partition_gate_dagster.gate.dbt_steps import DbtSteps
from partition_gate_dagster.gate.dbt_tests import Tester
from partition_gate_dagster.gate.judging import Judging, judge
from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.ledger.database import WarehouseError
from partition_gate_dagster.project.dbt import Invocation
from partition_gate_dagster.project.dbt_nodes import narrow_freshness, pending_hooks, set_run_context
from partition_gate_dagster.project.row_tests import elementary_tests, relations_read, row_tests
from partition_gate_dagster.templates import Sql


@dataclass
class Measurement:
    """The census and the findings are in the ledger, and dbt's artifacts in the bundle's folder."""

    counted: bool = False
    judging: Judging = field(default_factory=Judging)
    last_tested_finding: int | None = None
    required_tests: list[RequiredTest] = field(default_factory=list)
    row_tests: list[RowTestResult] = field(default_factory=list)
    invocations: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


class Measurer:
    def __init__(self, context: Context, gate_run_id: str, batch_ids: list[str], bundle: Path) -> None:
        self._context, self._gate_run_id, self._batch_ids = context, gate_run_id, batch_ids
        self._db, self._feed, self._inputs = context.session.db, context.tables.feed, context.tables.inputs
        self._dbt = DbtSteps(context.session.project, self._feed.settings.timezone, gate_run_id, bundle)
        self._result = Measurement(problems=list(context.obstacles), invocations=self._dbt.invocations)

    def prepare(self) -> None:
        """Run before the pin, because hooks and the published model may write and would wait for its locks."""
        if self._result.problems:
            return
        feed, graph = self._feed, self._dbt.graph
        self._inputs.also_pin(relations_read(graph, row_tests(graph, feed)))
        self._report_tests_left_out()
        model = graph.nodes[feed.published.unique_id]
        has_work = model.config.grants or model.config.pre_hook or model.config.post_hook
        if self._context.request.audit_only:
            model, has_work = graph.nodes[feed.census.unique_id], False
        elif not self._context.tables.published.exists():
            has_work = True
        if has_work or pending_hooks(graph):
            self._require(self._dbt.invoke(["run", "--no-empty"], [model]), model, "prepare the run")
        # dbt's own check is for the record. The verdict comes from the census, which measures each batch apart.
        source = graph.sources[feed.landing.unique_id]
        narrow_freshness(source, self._inputs.loaded_at.text, self._inputs.scope(self._batch_ids).text)
        done = self._dbt.invoke(["source", "freshness"], [source], layout.DBT_SOURCES)
        if done.result is None:
            self._result.problems.append(f"dbt wrote no sources.json: {done.error or 'nothing was selected'}")

    def measure(self, alarms: list[str], assumed: Sequence[BatchReport]) -> Measurement:
        """`assumed` are batches that an audit has passed, which it treats as published when it looks for overlaps."""
        result, progress = self._result, self._context.session.progress
        result.problems += [] if result.problems else self._inputs.hidden_rows()
        if result.problems:
            return result
        progress("Counting what landed")
        with self._inputs.census(self._gate_run_id) as census:
            if self._take_census():
                self._apply_rules(census, alarms, assumed)
        if result.counted:
            progress("Running dbt tests")
            self._test()
            if not self._context.request.audit_only:
                self._authorize_what_was_seen()
                result.problems += self._context.tables.published.column_conflicts()
        return result

    def _report_tests_left_out(self) -> None:
        session, names = self._context.session, [test.name for test in elementary_tests(self._dbt.graph, self._feed)]
        notice = (
            f"The gate does not run Elementary's tests, which need the baselines that its hooks store: "
            f"{', '.join(names)}. Run them with `dbt test`. `meta: {{partition_gate: {{ignore: true}}}}` on each "
            "ends this notice."
        )
        if names and notice not in session.notices:
            session.notify([notice])

    def _take_census(self) -> bool:
        model, inputs = self._dbt.graph.nodes[self._feed.census.unique_id], self._inputs
        set_run_context(
            model,
            scope=inputs.scope(self._batch_ids).text,
            **inputs.for_dbt(self._batch_ids, census_of=self._gate_run_id),
        )
        done = self._dbt.invoke(["run", "--no-empty"], [model], layout.DBT_RUN_RESULTS)
        self._dbt.keep_compiled(model)
        return self._require(done, model, "run the census")

    def _apply_rules(self, census: Callable[[], Sql], alarms: list[str], assumed: Sequence[BatchReport]) -> None:
        try:
            self._result.judging = judge(self._context, self._gate_run_id, self._batch_ids, census, alarms, assumed)
        except WarehouseError as error:
            if self._db.closed:
                raise
            self._result.problems.append(f"The census could not be held against the manifest. {error}")
        else:
            self._result.counted = True

    def _test(self) -> None:
        db, result, gate_run_id = self._db, self._result, self._gate_run_id
        [census] = db.rows("gate/rows_to_test.sql", gate_run_id=gate_run_id)
        result.last_tested_finding = census["last_finding_id"]
        excused = [BatchPartition(*partition) for partition in census["excused"]]
        tester = Tester(self._dbt, self._context.tables, self._context.session.feeds, gate_run_id, excused)
        result.problems += tester.run(self._batch_ids, census["batches_with_rows"], census["findings"])
        result.required_tests, result.row_tests = tester.required, tester.results
        failures = [
            {"batch_id": one.batch_id, "verdict": "rows", "reason": "ROW_TEST_FAILED", "detail": one.detail}
            for one in result.row_tests
            if one.status == "fail"
        ]
        if failures:
            db.execute("gate/record_late_findings.sql", gate_run_id=gate_run_id, findings=failures)

    def _authorize_what_was_seen(self) -> None:
        with self._db.transaction():
            self._db.execute(
                "gate/record_seen_revisions.sql",
                feed=self._feed.name,
                gate_run_id=self._gate_run_id,
                method="latest" if self._feed.settings.revisions == "latest" else "first seen",
                left_alone=self._result.judging.left_alone,
            )

    def _require(self, done: Invocation, model: Any, what: str) -> bool:
        built = any(one.node.unique_id == model.unique_id and str(one.status) == "success" for one in done.results)
        if not (done.success and built):
            failures = done.failures() or ["it was deselected, or one of the project's hooks failed"]
            self._result.problems += [f"dbt could not {what}: {failure}" for failure in failures]
        return done.success and built
