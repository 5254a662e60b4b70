"""The dbt tests that a gate run requires: the four verdicts, and the user's own tests on the source."""

import copy
import math
import re
from typing import Any

from partition_gate_dagster.evidence import layout
from partition_gate_dagster.evidence.decision import NO_ROWS
from partition_gate_dagster.evidence.records import VERDICTS, RequiredTest, RowTestResult, VerdictName
from partition_gate_dagster.gate.dbt_steps import DbtSteps, tell
from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.project.dbt import DbtGraph, summary
from partition_gate_dagster.project.feed import Feed
from partition_gate_dagster.project.lineage import macros_called
from partition_gate_dagster.project.row_tests import enabled_tests, row_tests, source_call
from partition_gate_dagster.warehouses.interface import Inputs

# More rows can only add failures to these, so passing on many batches at once is passing on each.
_MONOTONE = {
    "dbt": ("not_null", "unique", "accepted_values", "relationships"),
    "dbt_utils": ("accepted_range", "expression_is_true", "not_empty_string", "unique_combination_of_columns"),
}
_QUERYING = {"macro.dbt.run_query", "macro.dbt.statement"}
_ENTER_PIN = "{% do partition_gate.enter_pin() %}"


class Tester:
    """dbt itself runs each of the user's tests for each batch, as a copy of the test that reads only that batch."""

    def __init__(
        self, dbt: DbtSteps, feed: Feed, inputs: Inputs, gate_run_id: str, excused: list[BatchPartition]
    ) -> None:
        self._dbt, self._feed, self._inputs, self._gate_run_id, self._excused = dbt, feed, inputs, gate_run_id, excused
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
            _make_strict(test)
            tell(test, findings=findings)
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
        """Record a result; or, if it does not say how the test comes out on each batch, return narrower copies."""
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
        node = copy.deepcopy(test)
        if test.unique_id in self._copies:
            node.unique_id = f"{test.unique_id}_{len(self._copies)}"
        self._dbt.graph.nodes[node.unique_id], self._copies[node.unique_id] = node, (test, batch_ids)
        among = set(batch_ids)
        scope = self._inputs.scope(batch_ids, [one for one in self._excused if one.batch_id in among])
        _confine(self._dbt.graph, node, self._feed, scope.text, self._inputs.for_dbt())
        return node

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


def _make_strict(test: Any) -> None:
    """Undo any configuration that would let a verdict's test count other than its findings."""
    config = test.config
    config.where = config.limit = None
    config.fail_calc, config.warn_if, config.error_if = "count(*)", "!= 0", "!= 0"
    config.severity = "error"
    _store_no_failures(test)


def _store_no_failures(test: Any) -> None:
    # Stored failures would be copies of payload rows, and would race between gates.
    test.config.store_failures, test.config.store_failures_as = False, None


def _confine(graph: DbtGraph, test: Any, feed: Feed, scope: str, pin: dict[str, Any]) -> None:
    """Make a user's test read only the pinned landing rows that meet `scope`.

    dbt's own `where` is ignored by a singular test, and breaks a generic one that gives `model` an alias or asks for
    its columns. So a CTE stands in for the table, except where the test runs queries that no CTE would reach.
    """
    landing, generic = feed.landing, hasattr(test, "test_metadata")
    # The line break ends any comment in the user's condition.
    test.config.where = test.config.where and f"({test.config.where}\n)"
    querying = generic and not _QUERYING.isdisjoint(macros_called(graph, test))
    _store_no_failures(test)
    test.depends_on.macros += ["macro.partition_gate.enter_pin", "macro.partition_gate.confined"]
    if querying:
        tell(test, **pin)
        test.config.where = f"{test.config.where} and {scope}" if test.config.where else scope
        test.raw_code = _ENTER_PIN + test.raw_code
        if "relation" in pin:
            kwargs = test.test_metadata.kwargs
            kwargs["model"] = re.sub(source_call(feed), "partition_gate.gate_run().relation", kwargs["model"])
        return
    named = landing.relation.text
    if generic:
        # `model` is told from any other mention of the table, as in `relationships`, by its lack of a database.
        kwargs = test.test_metadata.kwargs
        kwargs["model"] = re.sub(source_call(feed), r"\g<0>.include(database=false)", kwargs["model"])
        database = graph.sources[landing.unique_id].database
        named = named.removeprefix(f'"{database}".').removeprefix(f"{database}.")
    # The scope goes through the config and not the code, because batch ids must never be read as Jinja.
    names = {"table": landing.identifier, "named": named, "full_name": landing.relation.text}
    tell(test, **{"relation": landing.relation.text, **pin}, **names, condition=scope)
    test.raw_code = (
        f"{_ENTER_PIN}{{% set gate_code %}}{test.raw_code}\n"
        "{% endset %}{{ partition_gate.confined(gate_code, partition_gate.gate_run()) }}"
    )


def _passes_for_each_if_for_all(test: Any) -> bool:
    metadata = getattr(test, "test_metadata", None)
    return (
        metadata is not None
        and metadata.name in _MONOTONE.get(package := metadata.namespace or "dbt", ())
        and f"macro.{package}.test_{metadata.name}" in test.depends_on.macros
        and test.config.fail_calc == "count(*)"
        and all(re.fullmatch(r"!=\s*0|>=?\s*\d+", when.strip()) for when in (test.config.error_if, test.config.warn_if))
    )
