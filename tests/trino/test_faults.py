"""Real gates and workers are killed, frozen and raced.

After each fault the published table holds only whole, judged batches, and the next run brings the ledger into step
with no repair. The tests share one lake, and each begins by correcting a batch that is published there.
"""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Event

import pytest

from partition_gate_dagster.demo.local_trino import WORKERS
from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.warehouses.trino.cluster import Cluster
from tests.support.forked import freeze
from tests.support.lab import BATCH, SIGNED, reasons
from tests.support.programs import eventually

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

RUN = ("run", "--batch", BATCH, "--json")
PATIENCE_SECONDS = 600
CORRECT = "update landing.source_events set amount = amount + 1"
MERGE = 'merge into "lake"."analytics"."published_batch"'


@pytest.fixture(scope="module")
def lake(open_lake):
    with open_lake() as opened:
        opened.deliver()
        opened.ship()
        assert opened.cli(*RUN).exit_code == 0
        yield opened


@pytest.fixture
def before(lake):
    """Correct the batch, and return the rows that are published."""
    lake.trino(CORRECT)
    return lake.published()


@pytest.fixture
def frozen_at_its_merge(lake, fork):
    """Start a command, and wait until it stops: just before it sends its merge, or just after the answer."""
    send = Cluster.rows

    def start(when, *arguments):
        def rows(self, name, /, **values):
            if "merge" in values and when == "before":
                freeze()
            answer = send(self, name, **values)
            if "merge" in values and when == "after":
                freeze()
            return answer

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Cluster, "rows", rows)
            # It keeps its lock, however long the test takes.
            command = fork(lake, *arguments, environment={"PARTITION_GATE_LEASE_SECONDS": "3600"})
        command.wait_until_frozen()
        return command

    return start


@contextmanager
def workers_frozen(lake):
    ids = [int((lake.cluster.folder / node / "var/run/launcher.pid").read_text()) for node in WORKERS]
    try:
        for pid in ids:
            os.kill(pid, signal.SIGSTOP)
        yield
    finally:
        for pid in ids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)


def at_work(lake, beginning):
    """Wait for such a query of the gate's, and return its id. The coordinator answers this without its workers."""
    running = "select query_id from system.runtime.queries where state = 'RUNNING' and \"user\" = 'gate'"
    return eventually(lambda: lake.trino(f"{running} and starts_with(query, '{beginning}')"), beginning)[0][0]


def take_the_lock_from_the_gate(lake):
    lake.ledger("select pg_terminate_backend(pid, 60000) from pg_locks where locktype = 'advisory' and granted")


def assert_the_next_run_succeeds(lake):
    done = lake.cli(*RUN)
    assert done.exit_code == 0, done
    assert lake.published() == lake.landed()
    lake.assert_the_ledger_agrees()
    return done.json


def test_a_gate_killed_before_its_merge_changes_nothing(lake, frozen_at_its_merge, before):
    gate = frozen_at_its_merge("before", *RUN)
    gate.kill()
    assert lake.published() == before
    assert "changed nothing" in assert_the_next_run_succeeds(lake)["notices"][0]
    assert lake.trino("show tables from analytics") == [("published_batch",), ("published_batch_status",)]


def test_a_merge_that_was_never_confirmed_is_recorded_as_the_publication_that_it_was(lake, frozen_at_its_merge, before):
    gate = frozen_at_its_merge("after", *RUN)
    gate.kill()
    assert lake.published() == lake.landed() != before
    commits = lake.snapshots("analytics.published_batch")
    [notice] = assert_the_next_run_succeeds(lake)["notices"]
    assert "had gone through" in notice
    assert lake.snapshots("analytics.published_batch") == commits
    assert set(lake.states(BATCH).values()) == {"published"}


def test_a_merge_that_outlives_its_gate_is_ended_before_the_next_gate_plans(lake, frozen_at_its_merge, fork, before):
    commits = lake.snapshots("analytics.published_batch")
    first = frozen_at_its_merge("before", *RUN)
    second = fork(lake, *RUN, at={"Waiting for another gate": freeze})
    second.wait_until_frozen()
    with workers_frozen(lake):
        first.signal(signal.SIGCONT)
        merge = at_work(lake, MERGE)
        first.kill()
        second.signal(signal.SIGCONT)
        at_work(lake, "select query_id")
    done = second.wait(PATIENCE_SECONDS)
    assert "changed nothing" in done.json["notices"][0]
    assert lake.trino(f"select state from system.runtime.queries where query_id = '{merge}'") == [("FAILED",)]
    assert len(lake.snapshots("analytics.published_batch")) == len(commits) + 1
    assert lake.published() == lake.landed()
    lake.assert_the_ledger_agrees()


def test_a_gate_that_lost_its_lock_cannot_put_an_older_plan_over_a_newer_one(lake, frozen_at_its_merge, before):
    sleeper = frozen_at_its_merge("before", *RUN)
    take_the_lock_from_the_gate(lake)
    lake.trino(CORRECT)
    assert_the_next_run_succeeds(lake)
    commits = lake.snapshots("analytics.published_batch")
    sleeper.signal(signal.SIGCONT)
    done = sleeper.wait(PATIENCE_SECONDS)
    assert (done.exit_code, done.json["batches"][0]["final_decision"]) == (1, "UNKNOWN")
    assert lake.snapshots("analytics.published_batch") == commits
    lake.assert_the_ledger_agrees()


def test_a_ticket_that_cannot_be_dropped_is_emptied_and_blocks_nothing(lake, frozen_at_its_merge, before):
    sleeper = frozen_at_its_merge("before", *RUN)
    take_the_lock_from_the_gate(lake)
    with lake.refusing_drops():
        done = lake.cli("authorize", "--batch", BATCH, *SIGNED)
        assert (done.exit_code, lake.ledger("select * from intent")) == (0, []), done
        sleeper.signal(signal.SIGCONT)
        assert "has cancelled this publication" in sleeper.wait(PATIENCE_SECONDS).json["batches"][0]["problems"][0]
    assert lake.published() == before
    assert_the_next_run_succeeds(lake)
    assert lake.trino("show tables from analytics") == [("published_batch",), ("published_batch_status",)]


def test_two_racing_gates_publish_in_one_commit_while_a_loader_commits_throughout(lake, fork, before):
    commits, stop = lake.snapshots("analytics.published_batch"), Event()

    def load():
        while not stop.wait(1):
            lake.trino(
                "insert into landing.source_events"
                " values (cast(uuid() as varchar), 'tenant_a', date '2026-09-25', 'later', 1, now())"
            )

    gates = [fork(lake, *RUN) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        loader = pool.submit(load)
        try:
            ended = [gate.wait(PATIENCE_SECONDS) for gate in gates]
        finally:
            stop.set()
    loader.result()
    assert [done.exit_code for done in ended] == [0, 0]
    assert sorted(done.json["batches"][0]["publication"]["rows_written"] for done in ended) == [0, 6]
    assert len(lake.snapshots("analytics.published_batch")) == len(commits) + 1
    assert lake.trino("delete from landing.source_events where batch_id = 'later'")[0][0] > 1
    assert lake.published() == lake.landed()
    lake.assert_the_ledger_agrees()


def test_a_pin_that_expires_publishes_nothing(lake, before):
    def expire():
        lake.trino(CORRECT)
        lake.trino(
            "set session lake.expire_snapshots_min_retention = '0s'",
            "alter table landing.source_events execute expire_snapshots(retention_threshold => '0s')",
        )

    [batch] = lake.run_with(Request(batch_ids=(BATCH,)), before_publishing=expire).batches
    assert batch.final_decision == "UNKNOWN"
    assert "changed nothing" in batch.problems[0] and "snapshot" in batch.problems[0]
    assert lake.published() == before
    assert_the_next_run_succeeds(lake)


def test_a_table_that_changes_under_the_plan_stops_the_merge_and_is_mended(lake, before):
    def meddle():
        lake.trino("delete from analytics.published_batch where record_id like '%/tenant_b/1'")

    [batch] = lake.run_with(Request(batch_ids=(BATCH,)), before_publishing=meddle).batches
    assert (batch.final_decision, "not as many as were planned for" in batch.problems[0]) == ("UNKNOWN", True)
    assert lake.published() == [row for row in before if not row[0].endswith("/tenant_b/1")]
    assert "out of step" in assert_the_next_run_succeeds(lake)["notices"][0]


def test_a_withdrawal_that_was_never_confirmed_still_keeps_its_rows_out(lake, frozen_at_its_merge):
    command = frozen_at_its_merge("after", "withdraw", "--batch", BATCH, "--tenant", "tenant_a", *SIGNED)
    command.kill()
    assert reasons(lake.run()) == {("tenant_a", "WITHDRAWN")}
    assert lake.published() == lake.landed(where="tenant_id <> 'tenant_a'")
    assert lake.states(BATCH)["tenant_a"] == "withdrawn"
    lake.assert_the_ledger_agrees()


def test_a_worker_that_dies_in_the_merge_leaves_the_table_whole(lake, frozen_at_its_merge, before):
    gate = frozen_at_its_merge("before", *RUN)
    try:
        with workers_frozen(lake):
            gate.signal(signal.SIGCONT)
            at_work(lake, MERGE)
            lake.cluster.kill(WORKERS[0])
        done = gate.wait(PATIENCE_SECONDS)
    finally:
        lake.cluster.start()
    assert done.exit_code in (0, 1)
    assert lake.published() == (lake.landed() if done.exit_code == 0 else before)
    assert_the_next_run_succeeds(lake)
