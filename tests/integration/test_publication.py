"""The published table holds exactly the rows that were checked."""

import threading
from contextlib import closing

import pytest

from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.gate.runner import run_gate
from partition_gate_dagster.project.project import Project
from tests.support.lab import BATCH, DAY, SIGNED, reasons
from tests.support.programs import eventually

COLUMNS = "record_id, tenant_id, business_date, batch_id, amount, loaded_at"


@pytest.fixture
def roles(lab):
    lab.sql("drop role if exists analyst, monitor; create role analyst; create role monitor")


def readers(lab, relation):
    return {
        r for r in ("analyst", "monitor") if lab.column("select has_table_privilege(%s, %s, 'select')", r, relation)[0]
    }


def once(change):
    """Return a function that makes the change the first time that it is called."""
    waiting = [change]
    return lambda: waiting and waiting.pop()()


def test_only_the_partitions_whose_rows_changed_are_written_again(lab):
    lab.deliver()
    lab.run()
    places = "select tenant_id, array_agg(ctid::text || xmin), max(_publication_id) from published_batch group by 1"
    before = {tenant: rest for tenant, *rest in lab.sql(places)}
    lab.sql("update source_events set amount = 30 - amount where tenant_id = 'tenant_b'")
    assert lab.run()["publication"]["partitions_written"] == 1
    after = {tenant: rest for tenant, *rest in lab.sql(places)}
    assert [tenant for tenant in before if before[tenant] != after[tenant]] == ["tenant_b"]
    assert after["tenant_b"][1] > before["tenant_b"][1]
    assert lab.published(COLUMNS) == lab.landed(COLUMNS)


def test_the_status_tells_consumers_what_they_have(lab):
    lab.deliver()
    lab.deliver("short", {"tenant_a": 1, "tenant_b": 3}, "2026-01-01", but=["tenant_b"])
    lab.judge()
    assert lab.sql(
        "select batch_id, tenant_id, state, expected_row_count, observed_row_count, published_row_count,"
        " manifest_revision, freshness, reasons, published_at is not null"
        " from published_batch_status where tenant_id in ('tenant_b', 'tenant_zero') order by 1, 2"
    ) == [
        (BATCH, "tenant_b", "published", 2, 2, 2, "r1", "pass", [], True),
        (BATCH, "tenant_zero", "published", 0, 0, 0, "r1", "pass", [], True),
        ("short", "tenant_b", "held", 3, 0, None, "r1", "pass", ["MISSING_DELIVERY"], False),
    ]
    assert lab.states("short")["tenant_a"] == "held"


@pytest.mark.usefixtures("roles")
def test_grants_indexes_and_dependent_views_survive(lab):
    lab.deliver()
    lab.run()
    lab.sql(
        "grant select on published_batch to analyst; grant select on published_batch_status to monitor;"
        "create index by_record on published_batch (record_id);"
        "create view analytics.total as select sum(amount) from published_batch;"
        "alter table source_events add channel text; update source_events set amount = 1"
    )
    lab.run()
    assert lab.column("select * from total") == [6]
    assert lab.column("select to_regclass('by_record') is not null") == [True]
    assert readers(lab, "published_batch") == readers(lab, "published_batch_current") == {"analyst"}
    assert readers(lab, "published_batch_status") == {"analyst", "monitor"}

    lab.sql("revoke select on published_batch from analyst")
    lab.run()
    assert (readers(lab, "published_batch_current"), readers(lab, "published_batch_status")) == (set(), {"monitor"})


@pytest.mark.usefixtures("roles")
def test_the_gate_needs_only_to_read_its_inputs_and_to_own_its_two_schemas(lab, monkeypatch):
    lab.deliver()
    lab.sql(
        "alter role analyst login password 'least';"
        "create schema analytics authorization analyst; create schema analytics_partition_gate authorization analyst;"
        "grant usage on schema landing to analyst; grant select on all tables in schema landing to analyst"
    )
    monkeypatch.setenv("PGUSER", "analyst")
    monkeypatch.setenv("PGPASSWORD", "least")
    assert lab.run()["final_decision"] == "PUBLISH"
    assert lab.published() == lab.landed()


def test_a_new_revision_withdraws_the_partitions_that_it_dropped(lab):
    lab.deliver()
    lab.run()
    lab.expect(tenants={"tenant_a": 2}, revision="r2")
    lab.sql("delete from source_events where tenant_id <> 'tenant_a'; truncate delivery_completion")
    assert lab.cli("authorize", "--batch", BATCH, "--revision", "r2", *SIGNED).exit_code == 0
    assert lab.run()["publication"]["partitions_withdrawn"] == 3
    assert (lab.published(), lab.states()) == (lab.landed(), {"tenant_a": "published"})


def test_what_changes_after_the_pin_is_not_seen_by_the_census_the_tests_or_the_copy(lab):
    source = "{{ source('landing', 'source_events') }}"
    lab.write("tests/is_small.sql", f"select * from {source} where amount > 20")
    lab.write(
        "tests/asks_first.sql",
        f"{{% set landing = {source[2:-2]} %}}"
        " select 1 where {{ run_query('select max(amount) from ' ~ landing)[0][0] if execute }} > 20",
    )
    lab.deliver()
    judged = lab.sql(f"select {COLUMNS} from source_events order by 1")

    def never_pause(step):
        if not step.startswith(("Selecting", "Judging")):
            lab.sql("update source_events set amount = amount + 100")
            lab.sql("update delivery_completion set producer_complete = false")
            lab.expect(tenants={step: 1})

    project = Project(lab.directory)
    report = run_gate(project, project.feed(), Request(), never_pause)

    assert (report.exit_code, lab.column("select count(*) from gate_run")) == (0, [1])
    assert lab.sql(f"select {COLUMNS} from published_batch order by 1") == judged
    assert lab.run()["final_decision"] == "RECOVER"


def test_a_publication_waits_for_someone_who_is_indexing_the_table(lab):
    lab.deliver()
    with closing(lab.connect(autocommit=False)) as indexing:

        def release_once_waited_for():
            eventually(lambda: lab.column("select count(*) from pg_locks where not granted")[0], "the gate to wait")
            threading.Timer(0.5, indexing.commit).start()

        def index():
            indexing.cursor().execute("create index on published_batch (amount)")
            threading.Thread(target=release_once_waited_for).start()

        assert lab.run_with(before_publishing=once(index)).exit_code == 0
    assert lab.column("select count(*) from gate_run") == [1]


def test_a_published_table_that_was_changed_by_hand_or_dropped_is_filled_again(lab):
    lab.deliver()
    lab.run()
    lab.sql("update published_batch set amount = 0 where tenant_id = 'tenant_a'")
    lab.sql(
        "insert into published_batch (_gate_batch_id, _gate_tenant_id, _gate_business_date)"
        " select _gate_batch_id, 'tenant_b', _gate_business_date from published_batch limit 1"
    )
    assert lab.run()["publication"]["partitions_written"] == 2
    assert lab.published("(record_id, amount)") == lab.landed("(record_id, amount)")
    lab.sql("drop table published_batch cascade")
    assert set(lab.judge()) == {BATCH}
    assert lab.published("(record_id, amount)") == lab.landed("(record_id, amount)")


def test_a_trigger_that_swallows_rows_undoes_the_publication(lab):
    lab.deliver(but=["tenant_c"])
    lab.run()
    lab.land(tenants={"tenant_c": 2})
    lab.sql(
        "create function swallow() returns trigger language plpgsql as 'begin return null; end';"
        "create trigger swallow before insert on published_batch for each row"
        " when (new.tenant_id = 'tenant_a') execute function swallow()"
    )
    batch = lab.run()
    assert (batch["final_decision"], lab.published()) == ("UNKNOWN", [])
    assert "6 rows were judged but 4 were copied" in batch["problems"][0]


def test_a_view_or_a_partitioned_table_can_be_the_landing_table(lab):
    lab.sql(
        "create table stored (like source_events) partition by list (batch_id);"
        "create table stored_rest partition of stored default;"
        "drop table source_events; create view source_events as select * from stored"
    )
    lab.deliver()
    assert lab.run()["final_decision"] == "PUBLISH"
    assert lab.published() == lab.landed()


def test_any_text_can_be_a_batch_id_or_a_tenant(lab):
    lab.declare(overlap="append")
    names = [
        *("", " ", "NULL", "-x", "a,b", "{a}", 'say "hi"', "o'neil'; drop table source_events; --", "back\\slash\\"),
        *("{{ 1 / 0 }}", "{% raw %}", "{#", "%s %(x)s", "$gate$ $$", "../../up", "line\nbreak\r", "\x1b[2J", "日本🙂"),
    ]
    for name in names:
        lab.deliver(name, {name: 1, "short": 1}, but=["short"])
    refused = lab.cli("run")
    assert (refused.exit_code, "\x1b" in refused.stdout + refused.stderr) == (20, False)
    for name in names:
        lab.land(name, {"short": 1})
    batches = lab.judge(*(f"--batch={name}" for name in names))
    assert {name: batch["final_decision"] for name, batch in batches.items()} == dict.fromkeys(names, "PUBLISH")
    assert set(lab.published("_gate_tenant_id")) == {*names, "short"}
    assert lab.cli("verify", batches[""]["evidence"]).exit_code == 0


def test_a_name_too_long_to_index_keeps_no_other_batch_back(lab):
    [endless] = lab.column("select string_agg(md5(n::text), '') from generate_series(1, 300) as n")
    lab.deliver(tenants={endless: 1, endless + "x": 1}, day=DAY)
    lab.land(endless, {"tenant_a": 1})
    batches = lab.judge()
    assert batches[BATCH]["final_decision"] == "PUBLISH"
    assert reasons(batches[None]) == {(None, "MANIFEST_MISSING")}
    assert "is over 1000 bytes" in batches[None]["findings"][0]["detail"]


def test_a_date_is_looked_up_without_reading_the_history_around_it(lab):
    def pages_read(day):
        [[[plan]]] = lab.sql(
            "set enable_seqscan = off; explain (analyze, format json)"
            f" select * from published_batch where _gate_business_date = '{day}'"
        )
        return plan["Plan"]["Lossy Heap Blocks"]

    lab.sql(
        "insert into source_events select n, 'tenant_a', date '2026-01-01' + n % 10, 'history', n, now()"
        " from generate_series(1, 30000) as n"
    )
    lab.cli("adopt", "--to", "2026-02-01", *SIGNED)
    lab.deliver(tenants={"tenant_a": 15000})
    lab.run()
    [pages] = lab.column("select pg_relation_size('published_batch') / 8192")
    assert 0 < pages_read("2026-01-05") < pages / 4
