"""Records the statements that dbt sends for the gate's own nodes, and sends them again for a later run."""

import json
import re
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from types import SimpleNamespace

import psycopg2
import pytest

from tests.support.quick_dbt.graphs import without_output_paths

# A shorter value could stand in a statement by chance, so it is never swapped.
_SHORTEST_SWAPPED = 16
_RUN_ID = "partition_gate_run_id"


class _NotAsRecordedError(Exception):
    """This run needs other statements than the recorded one did."""


@dataclass
class _Recording:
    values: dict
    credentials: object = None
    # For each node, its statements, each with its rows and PostgreSQL's status, such as `SELECT 4`.
    statements: dict = field(default_factory=dict)
    result: object = None


class Recordings:
    def __init__(self):
        self._recorded = {}

    def run(self, arguments, graph, run_dbt):
        nodes = _selected(arguments, graph)
        if not nodes or not _covered(arguments[0], graph, nodes):
            return run_dbt()
        key, values = _split(arguments, graph, nodes)
        if key in self._recorded:
            with suppress(_NotAsRecordedError, psycopg2.Error):
                return _replay(self._recorded[key], nodes, values)
        recording = _Recording(values)
        done = _record(recording, run_dbt)
        ran = {one.node.unique_id for one in getattr(done.result, "results", ()) if _ran_to_its_end(one)}
        if ran == {node.unique_id for node in nodes}:
            recording.result = done.result
            self._recorded[key] = recording
        return done


def _selected(arguments, graph):
    tags = {argument.removeprefix("tag:") for argument in arguments if argument.startswith("tag:")}
    return [node for node in (*graph.nodes.values(), *graph.sources.values()) if tags.intersection(node.tags)]


def _covered(command, graph, nodes):
    if not hasattr(graph, "origin") or graph.metadata.adapter_type != "postgres":
        return False
    if any(node.resource_type == "operation" for node in graph.nodes.values()):
        return False
    return all(_command_for(node) == command for node in nodes)


def _command_for(node):
    if node.resource_type == "source":
        return "source"
    if node.resource_type == "test":
        metadata = getattr(node, "test_metadata", None)
        verdict = metadata and metadata.namespace == "partition_gate" and metadata.name.endswith("_verdict")
        return "test" if verdict and node.config.severity.lower() == "error" else None
    ours = node.config.materialized in ("partition_gate_census", "partition_gate_published")
    return "run" if ours and not (node.config.pre_hook or node.config.post_hook or node.config.grants) else None


def _split(arguments, graph, nodes):
    """Return what decides the statements' shape, and the texts that are only pasted into them."""
    arguments, values, shapes = list(without_output_paths(arguments)), {}, []
    if "--vars" in arguments:
        place = arguments.index("--vars") + 1
        variables = json.loads(arguments[place])
        values[_RUN_ID] = variables.pop(_RUN_ID, "")
        arguments[place] = repr(variables)
    for node in nodes:
        if node.resource_type == "source":
            shape, told = node.loaded_at_field, {"filter": node.freshness.filter}
        else:
            config = node.config.to_dict()
            told = dict(config["meta"].get("partition_gate_run", {}))
            # Only Trino's verdict tests read this.
            told.pop("findings", None)
            shape = (node.raw_code, config | {"meta": config["meta"] | {"partition_gate_run": None}})
        for name, value in told.items():
            if isinstance(value, str) and len(value) >= _SHORTEST_SWAPPED:
                values[node.unique_id, name], told[name] = value, ...
        shapes.append((node.unique_id, shape, told))
    command = [argument for argument in arguments if not argument.startswith("tag:")]
    # Only the models' macros read a feed's settings.
    origin = graph.origin if command[0] == "run" else graph.origin.project
    return repr((origin, command, shapes, [bool(value) for value in values.values()])), values


def _record(recording, run_dbt):
    from dbt.adapters.sql.connections import SQLConnectionManager

    send = SQLConnectionManager.add_query

    def send_and_note(manager, sql, *arguments, **options):
        connection, cursor = send(manager, sql, *arguments, **options)
        rows = cursor.fetchall() if cursor.description else []
        if rows:
            cursor.scroll(0, "absolute")
        recording.credentials = connection.credentials
        recording.statements.setdefault(connection.name, []).append((sql, rows, cursor.statusmessage))
        return connection, cursor

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SQLConnectionManager, "add_query", send_and_note)
        return run_dbt()


def _ran_to_its_end(result):
    return hasattr(result, "max_loaded_at") or str(result.status) in ("success", "pass", "fail")


def _replay(recording, nodes, values):
    from dbt.artifacts.schemas.freshness import FreshnessResult
    from dbt.cli.main import dbtRunnerResult
    from dbt_common.invocation import reset_invocation_id

    swap, recorded = _swapper(recording, values), {one.node.unique_id: one for one in recording.result.results}
    results = []
    with closing(_connect(recording.credentials)) as connection:
        for node in nodes:
            rows, statuses = _send(connection, node, recording.statements[node.unique_id], swap)
            before = recorded[node.unique_id]
            if node.resource_type == "source":
                results.append(replace(before, node=node, **_freshness(node, *rows[0])))
                continue
            node.compiled, node.compiled_code = True, swap(before.node.compiled_code)
            if node.resource_type == "test":
                outcome = _test_outcome(node, *rows[0])
            else:
                outcome = {"message": statuses.get(before.message, before.message)}
            results.append(replace(before, node=node, **outcome))
    reset_invocation_id()
    now = datetime.now(UTC).replace(tzinfo=None)
    if isinstance(recording.result, FreshnessResult):
        result = FreshnessResult.from_node_results(results, elapsed_time=0, generated_at=now)
    else:
        given = recording.result.args
        variables = {name: values.get(name, value) for name, value in given.get("vars", {}).items()}
        result = replace(recording.result, results=results, generated_at=now, args=given | {"vars": variables})
    return dbtRunnerResult(success=all(str(one.status) not in ("fail", "error") for one in results), result=result)


def _swapper(recording, values):
    sent = "\n".join(sql for statements in recording.statements.values() for sql, *_ in statements)
    swaps = {}
    for name, old in recording.values.items():
        # A macro that changes a value before it uses it leaves nothing to swap.
        reworded = old not in sent and old != values[name] and name != _RUN_ID
        if reworded or swaps.setdefault(old, values[name]) != values[name]:
            raise _NotAsRecordedError
    any_old = "|".join(re.escape(old) for old in sorted(swaps, key=len, reverse=True) if old)
    return lambda text: re.sub(any_old, lambda found: swaps[found[0]], text) if any_old else text


def _connect(credentials):
    from dbt.adapters.exceptions import FailedToConnectError
    from dbt.adapters.postgres import PostgresConnectionManager

    try:
        return PostgresConnectionManager.open(SimpleNamespace(state="init", credentials=credentials)).handle
    except FailedToConnectError:
        raise _NotAsRecordedError from None


def _send(connection, node, statements, swap):
    """Return the last rows that a statement gave, and the new status for each recorded one.

    A model's macros branch on rows, so those must be as recorded.
    """
    cursor, last, statuses = connection.cursor(), [], {}
    for sql, recorded_rows, recorded_status in statements:
        cursor.execute(swap(sql))
        statuses[recorded_status] = cursor.statusmessage
        rows = cursor.fetchall() if cursor.description else []
        if node.resource_type == "model" and rows != recorded_rows:
            raise _NotAsRecordedError
        last = rows or last
    connection.rollback()
    return last, statuses


def _freshness(source, newest, now):
    newest, now = (newest or datetime.min.replace(tzinfo=UTC)).astimezone(UTC), now.astimezone(UTC)
    age = (now - newest).total_seconds()
    return {"max_loaded_at": newest, "snapshotted_at": now, "age": age, "status": source.freshness.status(age)}


def _test_outcome(test, failures, _should_warn, should_error):
    from dbt.artifacts.schemas.results import TestStatus
    from dbt_common.events.format import pluralize

    if not should_error:
        return {"status": TestStatus.Pass, "failures": 0, "message": None}
    message = f"Got {pluralize(failures, 'result')}, configured to fail if {test.config.error_if}"
    return {"status": TestStatus.Fail, "failures": failures, "message": message}
