"""The dbt tests that a gate run requires: the four verdicts, and the user's own tests on the source."""

import math
import re
from collections.abc import Sequence
from typing import Any

from partition_gate_dagster.evidence import layout
from partition_gate_dagster.evidence.decision import NO_ROWS
from partition_gate_dagster.evidence.records import VERDICTS, RequiredTest, RowTestResult, VerdictName
from partition_gate_dagster.gate.dbt_steps import DbtSteps
from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.project.dbt import DbtGraph, summary
from partition_gate_dagster.project.dbt_nodes import TestedRows, add_confined_copy, make_strict, set_run_context
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.row_tests import enabled_tests, is_generic, row_tests
from partition_gate_dagster.warehouses.interface import FeedTables

# More rows can only add failures to these tests, so a pass on many batches together is a pass on each.
_MONOTONE = {
    "dbt": ("not_null", "unique", "accepted_values", "relationships"),
    "dbt_utils": ("accepted_range", "expression_is_true", "not_empty_string", "unique_combination_of_columns"),
}


class Tester:
    """dbt itself runs each of the user's tests for each batch, as a copy of the test that reads only that batch."""

    def __init__(
        self,
        dbt: DbtSteps,
        tables: FeedTables,
        delivery: Sequence[FeedTables],
        gate_run_id: str,
        excused: list[BatchPartition],
    ) -> None:
        self._dbt, self._tables, self._gate_run_id, self._excused = dbt, tables, gate_run_id, excused
        feed = tables.feed
        self._siblings = [other for other in delivery if other.feed.name != feed.name]
        self._verdicts, self._users = _verdict_tests(dbt.graph, feed), row_tests(dbt.graph, feed)
        self.required = [
            RequiredTest(name=test.name if test else f"{name}_verdict", unique_id=test and test.unique_id, verdict=name)
            for name, test in self._verdicts.items()
        ] + [RequiredTest(name=test.name, unique_id=test.unique_id, verdict=None) for test in self._users]
        self.results: list[RowTestResult] = []
        self._copies: dict[str, tuple[Any, list[str]]] = {}

    def run(self, batch_ids: list[str], with_rows: list[str], findings: list[dict[str, Any]]) -> list[str]:
        """Return what kept dbt from running the tests, if anything did.

        `findings` are counted by verdict and reason, for a warehouse in which dbt cannot read the ledger.
        """
        nodes = [test for test in self._verdicts.values() if test]
        for test in nodes:
            make_strict(test)
            set_run_context(test, findings=findings)
        for test in self._users:
            self._record(test, sorted(set(batch_ids) - set(with_rows)), NO_ROWS)
            size = len(with_rows) if _passes_for_each_if_for_all(test) else 1
            nodes += [self._copy(test, part) for part in _in_parts(with_rows, size)]
        artifact: str | None = layout.DBT_TEST_RESULTS
        while nodes or artifact:
            done = self._dbt.invoke(["test"], nodes, artifact)
            if done.result is None:
                return [f"dbt could not run the tests: {done.error or 'nothing was selected'}"]
            nodes, artifact = [node for result in done.results for node in self._take(result)], None
        return []

    def _take(self, result: Any) -> list[Any]:
        """Record a result. If it covers several batches and is not decisive for each, return narrower copies to run."""
        test, batch_ids = self._copies.get(result.node.unique_id, (result.node, []))
        if test.unique_id == result.node.unique_id:
            self._dbt.keep_compiled(result.node)
        status = str(result.status)
        if len(batch_ids) > 1 and status not in ("pass", "skipped"):
            size = math.isqrt(len(batch_ids)) if len(batch_ids) > 8 else 1
            return [self._copy(test, part) for part in _in_parts(batch_ids, size)]
        self._record(test, batch_ids, status, result.failures, summary(result.message) if status == "error" else None)
        return []

    def _copy(self, test: Any, batch_ids: list[str]) -> Any:
        """The first copy takes the test's own place, so that dbt's results name it."""
        unique_id = f"{test.unique_id}_{len(self._copies)}" if test.unique_id in self._copies else test.unique_id
        self._copies[unique_id] = (test, batch_ids)
        among = set(batch_ids)
        excused = [one for one in self._excused if one.batch_id in among]
        # A singular test reads the same batch of every table of the delivery, so that it can join them.
        joined = [] if is_generic(test) else test.depends_on.nodes
        tables = [self._tables, *(other for other in self._siblings if other.feed.landing.unique_id in joined)]
        rows = [
            TestedRows(one.feed, one.inputs.scope(batch_ids, excused).text, one.inputs.for_dbt(batch_ids))
            for one in tables
        ]
        return add_confined_copy(self._dbt.graph, test, unique_id, rows)

    def _record(
        self, test: Any, batch_ids: list[str], status: str, failures: int | None = None, message: str | None = None
    ) -> None:
        outcome: dict[str, Any] = {"status": status, "failures": failures, "message": message}
        common = {"gate_run_id": self._gate_run_id, "unique_id": test.unique_id, "name": test.name}
        self.results += [RowTestResult(**common, **outcome, batch_id=batch_id) for batch_id in batch_ids]


def _in_parts(batch_ids: list[str], size: int) -> list[list[str]]:
    return [batch_ids[start : start + size] for start in range(0, len(batch_ids), size or 1)]


def _verdict_tests(graph: DbtGraph, feed: Feed) -> dict[VerdictName, Any]:
    """Return each verdict's enabled test, or None for one that has none."""
    attached = {
        node.test_metadata.name: node
        for node in enabled_tests(graph)
        if getattr(node, "attached_node", None) == feed.census.unique_id
        and node.test_metadata.namespace == "partition_gate"
    }
    return {verdict: attached.get(f"{verdict}_verdict") for verdict in VERDICTS}


def _passes_for_each_if_for_all(test: Any) -> bool:
    metadata = getattr(test, "test_metadata", None)
    return (
        metadata is not None
        and metadata.name in _MONOTONE.get(package := metadata.namespace or "dbt", ())
        and f"macro.{package}.test_{metadata.name}" in test.depends_on.macros
        and test.config.fail_calc == "count(*)"
        and all(re.fullmatch(r"!=\s*0|>=?\s*\d+", when.strip()) for when in (test.config.error_if, test.config.warn_if))
    )
