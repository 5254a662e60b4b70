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
    "the other table's copy": "published_items",
    "the commit": "partition_change",
}
STEPS = ["Selecting", "Judging", "Counting", "Running dbt tests", "Sealing", "Publishing"]
IN_ORDER = [*STEPS[:3], "the census", *STEPS[3:5], "the seal", "Publishing", "the copy", "the commit"]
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
def gate_held_at(lab, fork, moment, command=BOTH, **options):
    """Start a gate on both batches, and keep it at a step, or inside a transaction, until the block ends."""
    if moment in STEPS:
        gate = fork(*command, at={moment: freeze}, **options)
        gate.wait_until_frozen()
        yield gate
        return
    lab.sql(
        "drop function if exists linger cascade; create function linger() returns trigger language plpgsql as $$ begin"
        " while exists (select from pg_locks where locktype = 'advisory' and (classid, objid) = (0, 7))"
        " loop perform pg_sleep(0.02); end loop; return null; end $$;"
        f"create trigger linger after insert on {INSIDE[moment]} execute function linger()"
    )
    with closing(lab.connect()) as holder:
        holder.cursor().execute("select pg_advisory_lock(7)")
        gate = fork(*command, **options)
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
    assert "Traceback" not in done.stderr


def test_a_killed_gate_changes_nothing_and_leaves_its_batches_open(lab, fork, before):
    for moment in IN_ORDER:
        with gate_held_at(lab, fork, moment) as gate:
            gate.kill()
        assert lab.published(ROWS) == before, moment
        assert_the_ledger_agrees(lab)
    assert set(lab.states("next").values()) == {"waiting"}
    assert set(lab.judge()) == {BATCH, "next"}
    assert lab.published(ROWS) == lab.landed(ROWS)
    assert_the_ledger_agrees(lab)
    assert lab.column("select tablename from pg_tables where tablename like '_gate_census%'") == []


def test_a_delivery_is_not_parted_by_a_kill_nor_deadlocked_by_a_race(lab, fork):
    lab.deliver()
    lab.add_items(delivery="sales")
    counts = "select (select count(*) from published_batch), (select count(*) from published_items)"
    commands = [("run", "--feed", feed, "--batch", BATCH, "--json") for feed in ("source_events", "items")]
    for moment in ("Publishing", "the other table's copy"):
        with gate_held_at(lab, fork, moment, commands[0]) as gate:
            gate.kill()
        assert lab.sql(counts) == [(0, 0)]
    written = [batch["publication"]["rows_written"] for done in race(fork, *commands) for batch in done.json["batches"]]
    assert (sorted(written), lab.sql(counts)) == ([0, 0, 6, 6], [(6, 6)])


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


def test_a_dropped_connection_gives_unknown(lab, fork, before):
    for moment in ("the census", "the seal", "the copy"):
        with gate_held_at(lab, fork, moment) as gate:
            [busy] = eventually(lambda: sessions(lab, "wait_event = 'PgSleep'"), moment)
            lab.sql("select pg_terminate_backend(%s, 5000)", busy)
        assert_unknown(gate.wait(), "connection")
    with gate_held_at(lab, fork, "Publishing") as gate:
        # A quick gate gets here before the pin's first heartbeat.
        last_query = "array['%pg_export_snapshot()%', '%pg_advisory_lock(%pg_advisory_unlock(%']"
        [pin] = sessions(lab, f"pid <> pg_backend_pid() and query like any({last_query})")
        lab.sql("select pg_terminate_backend(%s, 5000)", pin)
        gate.signal(signal.SIGCONT)
    assert_unknown(gate.wait(), "snapshot")
    assert_nothing_went_out_and_the_next_run_succeeds(lab, before)


def fill_the_store():
    def no_space(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    os.fsync = no_space


def fill_every_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))


def use_up_the_memory():
    resource.setrlimit(resource.RLIMIT_AS, (2**40, 2**40))
    bytearray(2**41)


def test_nothing_goes_out_when_there_is_no_room_for_its_evidence(lab, fork, before):
    faults = {fill_the_store: "No space left", fill_every_disk: "scratch folder", use_up_the_memory: "out of memory"}
    for fault, said in faults.items():
        assert_unknown(fork(*BOTH, at={"Sealing": fault}).wait(), said)
    store = lab.directory / "evidence"
    store.rename(lab.directory / "moved")
    store.touch()
    assert_unknown(fork(*BOTH).wait(), "The evidence could not be written")
    store.unlink()
    assert_nothing_went_out_and_the_next_run_succeeds(lab, before)


def race(fork, *commands):
    """Let the commands loose at one moment, and return how each ended."""
    gates = [fork(*command, at={"Reading": freeze}) for command in commands]
    for gate in gates:
        gate.wait_until_frozen()
    for gate in gates:
        gate.signal(signal.SIGCONT)
    return [gate.wait() for gate in gates]


def race_on(fork, *batches):
    return [done.json["batches"][0] for done in race(fork, *(("run", "--batch", one, "--json") for one in batches))]


def test_gates_that_race_on_first_use_publish_a_batch_once(lab, fork):
    lab.deliver()
    reports = race_on(fork, BATCH, BATCH, BATCH)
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
    older, newer = race_on(fork, "older", "newer")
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


def test_of_two_recoveries_at_once_one_calls_the_loader(lab, fork):
    lab.declare(loader="tests.support.loaders:append")
    lab.deliver(but=["tenant_c"])
    lab.judge()
    first = fork("recover", at={"Loading": freeze})
    first.wait_until_frozen()
    second = fork("recover", at={"Waiting for another recovery": freeze})
    second.wait_until_frozen()
    for gate in (first, second):
        gate.signal(signal.SIGCONT)
    assert ([first.wait().exit_code, second.wait().exit_code], len(lab.landed())) == ([0, 0], 6)
    assert lab.published() == lab.landed()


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


@pytest.mark.parametrize(("load", "moment"), [*((load, "Counting") for load in LOADS), ("truncates", "the copy")])
def test_a_loader_is_never_aborted_and_only_the_pinned_rows_go_out(lab, fork, before, load, moment):
    judged = lab.landed(ROWS)
    with ThreadPoolExecutor() as pool:
        with gate_held_at(lab, fork, moment) as gate:
            loading = pool.submit(lab.sql, LOADS[load])
            eventually(lambda: loading.done() or sessions(lab, "wait_event_type = 'Lock'"), "the loader")
            gate.signal(signal.SIGCONT)
        loading.result()
    assert (gate.wait().exit_code, lab.published(ROWS)) == (0, judged)
    assert_the_ledger_agrees(lab)


def test_the_gate_waits_for_a_materialized_view_that_is_being_refreshed(lab, fork):
    lab.deliver(but=["tenant_c"])
    lab.sql("alter table source_events rename to raw; create materialized view source_events as table raw")
    lab.sql("insert into raw select 'c' || amount, 'tenant_c', business_date, batch_id, 1, now() from raw limit 2")
    with closing(lab.connect(autocommit=False)) as loader:
        loader.cursor().execute("refresh materialized view source_events")
        gate = fork("run")
        eventually(lambda: sessions(lab, "wait_event_type = 'Lock'"), "the gate to wait")
        time.sleep(1.1)
        loader.commit()
    assert (gate.wait().exit_code, len(lab.published())) == (0, 6)


def test_the_gate_gives_way_to_a_loader_that_locks_in_the_other_order(lab, fork, before):
    with gate_held_at(lab, fork, "Judging") as gate, closing(lab.connect(autocommit=False)) as loader:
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
            reading = pool.submit(read)
            eventually(lambda: seen, "a first read")
            with gate_held_at(lab, fork, "the copy") as gate:
                # The column is added in the publication's transaction, so the reader waits for its end.
                eventually(lambda: sessions(lab, "wait_event_type = 'Lock'"), "the reader to wait")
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
