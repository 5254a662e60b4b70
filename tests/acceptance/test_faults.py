"""Real processes are killed, frozen, cut off and raced.

After each fault the published table holds only whole, judged batches, the ledger agrees with it, and the next run
succeeds with no repair.
"""

import errno
import os
import resource
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Event

import pytest

from tests.support.forked import Forked, freeze
from tests.support.lab import BATCH
from tests.support.programs import eventually

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

ROWS = "(record_id, amount)::text"
BOTH = ("run", "--batch", BATCH, "--batch", "next", "--json")
# Moments inside a transaction, each just after the insert into a table.
INSIDE = {
    "the census": "census",
    "the seal": "judgement",
    "the copy": "published_batch",
    "the commit": "partition_change",
}
STEPS = ["Selecting", "Counting", "Running dbt tests", "Sealing", "Publishing"]
SHORT_LEASE = {"PARTITION_GATE_LEASE_SECONDS": "2"}


@pytest.fixture
def fork(lab):
    started = []

    def start(*arguments, **options):
        started.append(Forked(lab, *arguments, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()


@pytest.fixture
def before(lab):
    """Publish a batch, then correct it and deliver another. Return the rows that are published."""
    lab.deliver()
    lab.run()
    lab.sql("update source_events set amount = amount + 1")
    lab.deliver("next", day="2026-09-23")
    return lab.published(ROWS)


def sessions(lab, condition):
    return lab.column(f"select pid from pg_stat_activity where datname = current_database() and {condition}")


@contextmanager
def gate_held_at(lab, fork, moment, **options):
    """Start a gate on both batches, and keep it at a step, or inside a transaction, until the block ends."""
    if moment in STEPS:
        gate = fork(*BOTH, at={moment: freeze}, **options)
        gate.wait_until_frozen()
        yield gate
        return
    lab.sql(
        "create function linger() returns trigger language plpgsql as $$ begin"
        " while exists (select from pg_locks where locktype = 'advisory' and (classid, objid) = (0, 7))"
        " loop perform pg_sleep(0.02); end loop; return null; end $$;"
        f"create trigger linger after insert on {INSIDE[moment]} execute function linger()"
    )
    with closing(lab.connect()) as holder:
        holder.cursor().execute("select pg_advisory_lock(7)")
        gate = fork(*BOTH, **options)
        eventually(lambda: sessions(lab, "wait_event = 'PgSleep'"), moment)
        yield gate


def assert_the_ledger_agrees(lab):
    assert lab.sql(
        "select batch_id, tenant_id, count(*), min(_publication_id) from published_batch group by 1, 2 order by 1, 2"
    ) == lab.sql(
        "select batch_id, tenant_id, published_row_count, publication_id from partition_status"
        " where published_row_count > 0 order by 1, 2"
    )


def assert_nothing_went_out_and_the_next_run_succeeds(lab, before):
    assert lab.published(ROWS) == before
    assert_the_ledger_agrees(lab)
    assert lab.cli(*BOTH).exit_code == 0
    assert lab.published(ROWS) == lab.landed(ROWS)
    assert_the_ledger_agrees(lab)


def assert_unknown(done, said):
    assert done.exit_code == 1
    assert said in done.stdout + done.stderr
    assert '"final_decision": "PUBLISH"' not in done.stdout


@pytest.mark.parametrize("moment", [*STEPS, *INSIDE])
def test_a_killed_gate_changes_nothing(lab, fork, before, moment):
    with gate_held_at(lab, fork, moment) as gate:
        gate.kill()
    assert_nothing_went_out_and_the_next_run_succeeds(lab, before)


def test_a_batch_that_passed_but_never_went_out_is_still_open(lab, fork, before):
    with gate_held_at(lab, fork, "Publishing") as gate:
        gate.kill()
    assert set(lab.states("next").values()) == {"waiting"}
    assert set(lab.judge()) == {BATCH, "next"}


@pytest.mark.parametrize("moment", ["Publishing", "the census", "the copy"])
def test_a_frozen_gate_loses_its_lock_and_writes_nothing_when_it_thaws(lab, fork, before, moment):
    with gate_held_at(lab, fork, moment, environment=SHORT_LEASE) as gate:
        gate.signal(signal.SIGSTOP)
    lab.sql("update source_events set amount = amount + 1")
    assert_nothing_went_out_and_the_next_run_succeeds(lab, before)
    lab.sql("set lock_timeout = '20s'; truncate delivery_completion, source_events")
    published = lab.published("(record_id, amount, _publication_id)")
    gate.signal(signal.SIGCONT)
    assert_unknown(gate.wait(), "The connection to PostgreSQL was lost")
    assert lab.published("(record_id, amount, _publication_id)") == published


def test_a_gate_that_is_only_slow_keeps_its_lock(lab, fork, before):
    with gate_held_at(lab, fork, "the census", environment=SHORT_LEASE) as gate:
        time.sleep(2.5)
    assert gate.wait().exit_code == 0


def test_a_gate_frozen_while_it_parses_the_project_keeps_no_other_waiting(lab, monkeypatch):
    from filelock import FileLock

    lab.deliver()
    cache = lab.directory / "target" / "partition_gate"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "parse.lock"):
        monkeypatch.setattr("partition_gate_dagster.project.dbt.CACHE_PATIENCE_SECONDS", 0.1)
        assert lab.run()["final_decision"] == "PUBLISH"


def test_postgresql_stopped_hard_during_a_publication_loses_nothing(lab, fork, before, postgres):
    with gate_held_at(lab, fork, "the commit") as gate:
        postgres.stop("immediate")
    try:
        assert_unknown(gate.wait(), "whole or not at all")
    finally:
        postgres.start(durable=False)
    assert_nothing_went_out_and_the_next_run_succeeds(lab, before)


@pytest.mark.parametrize("moment", ["the census", "the seal", "the copy"])
def test_a_dropped_connection_gives_unknown(lab, fork, before, moment):
    with gate_held_at(lab, fork, moment) as gate:
        [busy] = sessions(lab, "wait_event = 'PgSleep'")
        lab.sql("select pg_terminate_backend(%s, 5000)", busy)
    assert_unknown(gate.wait(), "connection")
    assert_nothing_went_out_and_the_next_run_succeeds(lab, before)


def fill_the_store():
    def no_space(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    os.fsync = no_space


def fill_every_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))


@pytest.mark.parametrize(("fill", "said"), [(fill_the_store, "No space left"), (fill_every_disk, "scratch folder")])
def test_nothing_goes_out_when_there_is_no_room_for_its_evidence(lab, fork, before, fill, said):
    assert_unknown(fork(*BOTH, at={"Sealing": fill}).wait(), said)
    assert_nothing_went_out_and_the_next_run_succeeds(lab, before)


def test_nothing_goes_out_when_the_evidence_store_is_unwritable(lab, fork, before):
    store = lab.directory / "evidence"
    store.rename(lab.directory / "moved")
    store.touch()
    assert_unknown(fork(*BOTH).wait(), "The evidence could not be written")
    store.unlink()
    assert_nothing_went_out_and_the_next_run_succeeds(lab, before)


def race(fork, *batches):
    """Let a gate for each batch loose at one moment, and return their reports."""
    gates = [fork("run", "--batch", batch, "--json", at={"Reading": freeze}) for batch in batches]
    for gate in gates:
        gate.wait_until_frozen()
    for gate in gates:
        gate.signal(signal.SIGCONT)
    return [gate.wait().json["batches"][0] for gate in gates]


def test_gates_that_race_on_first_use_publish_a_batch_once(lab, fork):
    lab.deliver()
    reports = race(fork, BATCH, BATCH, BATCH)
    assert [report["final_decision"] for report in reports] == ["PUBLISH"] * 3
    assert sorted(report["publication"]["rows_written"] for report in reports) == [0, 0, 6]
    assert lab.published() == lab.landed()
    assert_the_ledger_agrees(lab)


@pytest.mark.parametrize(
    ("overlap", "decisions"), [("replace", ["PUBLISH", "PUBLISH"]), ("refuse", ["PUBLISH", "REJECT_MANIFEST"])]
)
def test_of_two_racing_restatements_one_stands(lab, fork, overlap, decisions):
    lab.declare(overlap=overlap)
    lab.deliver("older")
    lab.deliver("newer")
    older, newer = race(fork, "older", "newer")
    assert sorted([older["final_decision"], newer["final_decision"]]) == decisions
    standing = "newer" if newer["final_decision"] == "PUBLISH" else "older"
    assert lab.published() == lab.landed(where=f"batch_id = '{standing}'")
    assert_the_ledger_agrees(lab)


def test_a_second_gate_says_that_it_waits_its_turn(lab, fork, before):
    with gate_held_at(lab, fork, "the copy") as first:
        second = fork(*BOTH, at={"Waiting for another gate": freeze})
        second.wait_until_frozen()
        second.signal(signal.SIGCONT)
    assert [gate.wait().json["batches"][0]["publication"]["rows_written"] for gate in (first, second)] == [6, 0]


SHORT = "select * from source_events where record_id <> 'next/tenant_a/1'"
# Each leaves the batch `next` failing.
LOADS = {
    "inserts": "insert into source_events select * from source_events where record_id = 'next/tenant_a/1'",
    "updates": "update source_events set record_id = null where record_id = 'next/tenant_a/1'",
    "truncates": f"create temp table kept as {SHORT}; truncate source_events; insert into source_events table kept",
    "swaps": f"create table fresh as {SHORT}; alter table source_events rename to old;"
    " alter table fresh rename to source_events",
    "changes the manifest": "lock table expected_partitions;"
    " insert into expected_partitions values ('next', 'tenant_d', '2026-09-23', 1, false, 'r1')",
}


@pytest.mark.parametrize("moment", ["the census", "the copy"])
@pytest.mark.parametrize("load", LOADS)
def test_a_loader_is_never_aborted_and_only_judged_rows_go_out(lab, fork, before, load, moment):
    judged = lab.landed(ROWS)
    with ThreadPoolExecutor() as pool:
        with gate_held_at(lab, fork, moment) as gate:
            loading = pool.submit(lab.sql, LOADS[load])
            eventually(lambda: loading.done() or sessions(lab, "wait_event_type = 'Lock'"), "the loader")
        loading.result()
    done = gate.wait()
    if moment == "the copy":
        assert (done.exit_code, lab.published(ROWS)) == (0, judged)
    else:
        assert (done.exit_code, lab.published(ROWS)) == (20, lab.landed(ROWS, "batch_id <> 'next'"))
    assert_the_ledger_agrees(lab)


@pytest.mark.parametrize("step", ["Counting", "Publishing"])
def test_the_gate_gives_way_to_a_loader_that_locks_in_the_other_order(lab, fork, before, step):
    with gate_held_at(lab, fork, step) as gate, closing(lab.connect(autocommit=False)) as loader:
        loader.cursor().execute("lock table delivery_completion")
        gate.signal(signal.SIGCONT)
        eventually(lambda: sessions(lab, "wait_event_type = 'Lock'"), "the gate to wait")
        # Past the gate's own deadlock check, after which a cycle would be found by the loader's.
        time.sleep(1.1)
        loader.cursor().execute("lock table source_events")
        loader.commit()
    assert gate.wait().exit_code == 0
    assert lab.published(ROWS) == lab.landed(ROWS)


def test_a_consumer_never_sees_half_a_batch_even_while_a_column_is_added(lab, fork, before):
    seen, over = set(), Event()

    def read():
        with closing(lab.connect()) as connection:
            cursor = connection.cursor()
            while not over.wait(0.002):
                cursor.execute(f"select {ROWS} from published_batch order by 1")
                seen.add(tuple(row for (row,) in cursor))

    whole = {tuple(before), tuple(lab.landed(ROWS))}
    lab.sql("alter table source_events add channel text default 'web'")
    with ThreadPoolExecutor() as pool:
        try:
            with gate_held_at(lab, fork, "the copy") as gate:
                assert lab.published(ROWS) == before
                reading = pool.submit(read)
                eventually(lambda: seen, "a first read")
            assert gate.wait().exit_code == 0
            eventually(lambda: whole <= seen, "a read of the new rows")
        finally:
            over.set()
        reading.result()
    assert (seen, set(lab.published("channel"))) == (whole, {"web"})


def test_adding_a_column_behind_a_long_query_stalls_no_other_reader(lab, fork, before):
    lab.sql("alter table source_events add channel text")
    gate = fork(*BOTH, at={"Sealing": freeze})
    gate.wait_until_frozen()
    with closing(lab.connect(autocommit=False)) as slow:
        slow.cursor().execute("select from published_batch")
        gate.signal(signal.SIGCONT)
        eventually(lambda: sessions(lab, "wait_event_type = 'Lock'"), "the gate to wait")
        assert lab.column("set lock_timeout = '20s'; select count(*) from published_batch") == [len(before)]
    assert gate.wait().exit_code == 0
