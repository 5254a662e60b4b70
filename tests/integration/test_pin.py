"""What a run judges, tests and copies is one snapshot. Where that cannot be shown, the decision is UNKNOWN."""

import errno
import tempfile
import threading
from pathlib import Path

import pytest

from partition_gate_dagster.gate.os_errors import describe_os_error
from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.gate.runner import run_gate
from partition_gate_dagster.project.project import Project
from tests.support.lab import feed_table
from tests.support.programs import eventually

SOURCE = "{{ source('landing', 'source_events') }}"
RELOAD = "truncate {0}; insert into {0} values ('tenant_a')"
SWAP = "insert into {0}_next values ('tenant_a'); alter table {0} rename to {0}_old; alter table {0}_next rename to {0}"
REBUILD = "drop table {0}; create table {0} as select 'tenant_a' as tenant_id"


def run(lab, **at):
    """Run the gate, calling each function when the step that begins with its name does."""
    project = Project(lab.directory)
    [batch] = run_gate(project, project.feed(), Request(), lambda step: at.get(step.split()[0], list)()).batches
    return batch


def test_no_test_passes_on_a_table_that_a_loader_empties_or_swaps_during_the_run(lab):
    loads = {"reloaded": RELOAD, "swapped": SWAP, "rebuilt": REBUILD}
    for table in (*loads, "declared", "untouched"):
        lab.sql(f"create table {table} as select 'tenant_a' as tenant_id; create table {table}_next (like {table})")
    for table in (*loads, "untouched"):
        lab.write(f"tests/{table}.sql", f"select * from {SOURCE} join landing.{table} using (tenant_id)")
    lab.sql('create schema "Odd one"; create table "Odd one"."Order" (like declared)')
    lab.write("tests/odd_name.sql", f'select * from {SOURCE} join "Odd one"."Order" using (tenant_id)')
    lab.write("models/barred.sql", "{{ config(materialized='ephemeral') }} table {{ source('landing', 'declared') }}")
    lab.write("tests/declared.sql", f"select * from {SOURCE} join {{{{ ref('barred') }}}} using (tenant_id)")
    lab.declare(feed_table(), {"name": "declared"})
    lab.deliver()
    loader = threading.Thread(target=lab.sql, args=[RELOAD.format("declared")])

    def load():
        for table, statements in loads.items():
            lab.sql(statements.format(table))
        loader.start()
        eventually(lambda: lab.column("select count(*) from pg_locks where not granted")[0], "the loader to wait")

    batch = run(lab, Running=load)
    loader.join()
    assert batch.final_decision == "UNKNOWN"
    assert {finding.detail.split()[0].rstrip(":") for finding in batch.findings} == {"declared", "untouched"}
    assert len(batch.problems) == 3
    assert all(f"landing.{table} was truncated or replaced" in str(batch.problems) for table in loads)


def test_a_table_that_the_pin_cannot_or_must_not_lock_is_left_to_its_test(lab):
    lab.deliver()
    lab.run()
    lab.sql("create view earlier as select record_id from published_batch; alter table source_events add channel text")
    for table in ("earlier", "absent"):
        joined = f"{{{{ source('landing', '{table}') }}}}"
        lab.write("tests/joins.sql", f"select * from {SOURCE} join {joined} using (record_id) where amount < 0")
        lab.declare(feed_table(), {"name": table})
        assert lab.run()["final_decision"] == ("UNKNOWN" if table == "absent" else "PUBLISH")
    assert lab.published("channel") == [None] * 6


FOREIGN = """
create extension postgres_fdw schema landing;
create server own foreign data wrapper postgres_fdw options (host '{PGHOST}', port '{PGPORT}', dbname 'lab');
create user mapping for current_user server own options (user '{PGUSER}', password '{PGPASSWORD}');
create foreign table far (record_id text, tenant_id text, business_date date, batch_id text, amount numeric,
    loaded_at timestamptz) server own options (table_name 'stored');
"""
OFF_THE_SNAPSHOT = {
    "a foreign table": FOREIGN + "alter table far rename to source_events",
    "a foreign partition": FOREIGN + "create table source_events (like stored) partition by list (batch_id);"
    "alter table source_events attach partition far default",
    "a volatile view": "create view source_events as select *, pg_sequence_last_value('landing.drift') from stored",
}


@pytest.mark.parametrize("kind", OFF_THE_SNAPSHOT)
def test_rows_that_no_snapshot_holds_go_out_only_if_the_copy_is_what_was_judged(lab, postgres, kind):
    lab.deliver()
    lab.sql("alter table source_events rename to stored; create sequence drift")
    lab.sql(OFF_THE_SNAPSHOT[kind].format(**postgres.environment()))

    batch = run(lab, Publishing=lambda: lab.sql("update stored set amount = nextval('drift')"))
    assert (batch.final_decision, lab.published()) == ("UNKNOWN", [])
    assert "than those that were judged" in batch.problems[0]
    assert (run(lab).final_decision, lab.published("amount")) == ("PUBLISH", lab.landed("amount"))


def test_a_time_limit_of_the_server_does_not_end_the_pin(lab, monkeypatch):
    """PostgreSQL has `transaction_timeout` from version 17."""
    lab.deliver()
    limits = lab.column(
        "select name from pg_settings where name ~ '^(idle_in_transaction_session|transaction)_timeout'"
    )
    with monkeypatch.context() as patch:

        def limit():
            patch.setenv("PGOPTIONS", " ".join(f"-c {name}=1s" for name in limits))

        batch = run(lab, Judging=limit, Sealing=lambda: lab.sql("select pg_sleep(1.2)"))
    assert batch.final_decision == "PUBLISH"


def test_only_an_error_of_the_scratch_folder_is_blamed_on_it():
    scratch = Path(tempfile.gettempdir(), "partition-gate-1", "bundle")
    errors = [
        OSError(errno.ENOSPC, "No space left"),
        OSError(errno.EACCES, "Permission denied", scratch),
        OSError(errno.EACCES, "Permission denied", Path(tempfile.gettempdir(), "project", "macros")),
        OSError(errno.EMFILE, "Too many open files"),
    ]
    said = list(map(describe_os_error, errors))
    assert ["scratch folder" in message for message in said] == [True, True, False, False]
    assert said[2].endswith("project/macros: Permission denied.")
