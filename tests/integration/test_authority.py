"""Who says which manifest and which code count, and what the database itself enforces."""

import re
from pathlib import Path

import psycopg2
import pytest

from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.project import baseline
from partition_gate_dagster.project.project import Project
from tests.support.lab import BATCH, SIGNED, feed_table, reasons

WITHOUT_C = {"tenant_a": 2, "tenant_b": 2, "tenant_zero": 0}


def authorize(lab, revision):
    return lab.cli("authorize", "--batch", BATCH, "--revision", revision, *SIGNED)


def revise(lab, revision, tenants=WITHOUT_C):
    """Add a revision beside those present, and have the producer's completions follow it."""
    lab.expect(tenants=tenants, revision=revision)
    lab.sql("update delivery_completion set manifest_revision = %s", revision)


def test_manual_revisions_count_only_once_authorized_and_are_then_closed(lab):
    lab.declare(revisions="manual")
    lab.deliver()
    assert reasons(lab.run()) == {(None, "MANIFEST_NOT_AUTHORIZED")}
    assert "Its revisions are: r1" in authorize(lab, "r2").stderr
    assert authorize(lab, "r1").exit_code == 0
    batch = lab.judge()[BATCH]
    assert batch["final_decision"] == "PUBLISH"
    assert (batch["authorization"]["authorized_by"], batch["authorization"]["database_role"]) == ("finance", "gate")

    lab.deliver(tenants={"tenant_d": 1})
    assert reasons(lab.run()) == {(None, "MANIFEST_ALTERED"), ("tenant_d", "MANIFEST_ALTERED")}
    authorize(lab, "r1")
    assert lab.run()["final_decision"] == "PUBLISH"
    assert lab.published() == lab.landed()


def test_an_authorized_revision_is_judged_alone_and_withdraws_what_it_dropped(lab):
    lab.deliver()
    lab.run()
    revise(lab, "r2", WITHOUT_C | {"tenant_a": 3})
    lab.sql("delete from source_events where tenant_id = 'tenant_c'")
    lab.sql("insert into source_events values ('late', 'tenant_a', '2026-09-22', %s, 1, now())", BATCH)
    lab.sql("update delivery_completion set declared_row_count = 3 where tenant_id = 'tenant_a'")
    assert [f["reason"] for f in lab.run()["findings"] if f["verdict"] == "manifest"] == ["MULTIPLE_MANIFEST_REVISIONS"]
    assert len(lab.published()) == 6
    authorize(lab, "r2")
    batch = lab.judge()[BATCH]
    assert (batch["manifest_revision"], batch["publication"]["partitions_withdrawn"]) == ("r2", 1)
    assert lab.published() == lab.landed()
    assert set(lab.states()) == set(WITHOUT_C)
    lab.sql("delete from expected_partitions where manifest_revision = 'r2'")
    assert (None, "MANIFEST_REVISION_MISMATCH") in reasons(lab.run())


def test_the_latest_revision_counts_by_itself_but_neither_a_tie_nor_a_step_back_does(lab):
    lab.declare(revisions="latest")
    lab.deliver(but=["tenant_c"])
    assert lab.run()["final_decision"] == "RECOVER"
    revise(lab, "r2")
    batch = lab.run()
    assert (batch["final_decision"], batch["manifest_revision"], batch["authorization"]["method"]) == (
        "PUBLISH",
        "r2",
        "latest",
    )

    lab.sql("delete from expected_partitions where manifest_revision = 'r2'")
    assert (None, "MANIFEST_REVISION_MISMATCH") in reasons(lab.run())
    revise(lab, "r3")
    revise(lab, "r4")
    lab.sql("update expected_partitions set manifest_created_at = now()")
    assert (None, "MULTIPLE_MANIFEST_REVISIONS") in reasons(lab.run())


def test_a_broken_revision_or_an_unsigned_request_is_not_authorized(lab):
    lab.deliver()
    assert (
        "--reason must not be empty"
        in lab.cli("authorize", "--batch", BATCH, "--revision", "r1", "--by", "x", "--reason", " ").stderr
    )
    lab.expect(tenants={"tenant_a": 5})
    assert "declares a partition twice" in authorize(lab, "r1").stderr
    assert lab.sql("table revision_authorization") == []


def test_a_run_that_differs_from_the_baseline_is_unknown_until_the_approved_code_is_back(lab, monkeypatch):
    approved = feed_table(table={"columns": [{"name": "amount", "data_tests": ["not_null"]}]})
    lab.declare(approved)
    lab.write("tests/cap.sql", "select 1 from {{ source('landing', 'source_events') }} where amount > {{ var('cap') }}")
    project_file = (lab.directory / "dbt_project.yml").read_text()
    lab.write("dbt_project.yml", project_file + "vars: {cap: 100}")
    lab.deliver()
    assert lab.cli("approve").exit_code == 0

    lab.declare(on_stale="publish")
    lab.write("dbt_project.yml", project_file + "vars: {cap: 500}")
    census = lab.directory / "vendor/partition_gate/macros/census/census.sql"
    census.write_text(census.read_text().replace("count(*)", "2"))
    with monkeypatch.context() as patch:
        patch.setattr(
            baseline, "versions", lambda project, real=baseline.versions: real(project) | {"dbt-core": "1.0.0"}
        )
        done = lab.cli("run", "--json")
    [batch] = done.json["batches"]
    assert (done.exit_code, batch["final_decision"], batch["must_act"], lab.published()) == (
        1,
        "UNKNOWN",
        "platform",
        [],
    )
    for difference in (
        'version of dbt-core is "1.0.0"',
        "setting vars.cap is 500, not 100",
        'setting on_stale is "publish", not "hold"',
        "rule file macros/census/census.sql has changed",
        "test source_not_null_landing_source_events_amount is gone or disabled",
    ):
        assert difference in batch["problems"][0]

    lab.declare(approved)
    lab.write("dbt_project.yml", project_file + "vars: {cap: 100, unrelated: 1}")
    assert lab.judge()[BATCH]["final_decision"] == "PUBLISH"
    lab.write("baselines/source_events.json", "{}")
    assert "cannot be read" in lab.run()["problems"][0]


def test_not_even_the_ledgers_owner_can_rewrite_its_history(lab):
    connect(Project(lab.directory)).close()
    tables = lab.column("select tablename from pg_tables where schemaname = 'analytics_partition_gate'")
    history = set(tables) - {
        "feed",
        "published_partition",
        "view_grant",
        "dagster_day",
        "dagster_step",
        "intent",
        "cached_copy",
    }
    assert {"judgement", "seal", "waiver", "revision_authorization", "publication"} <= history
    for table in history:
        [column] = lab.column("select attname from pg_attribute where attrelid = %s::regclass and attnum = 1", table)
        for statement in (
            f"update {table} set {column} = default",
            f"delete from {table}",
            f"truncate {table} cascade",
        ):
            with pytest.raises(psycopg2.errors.InsufficientPrivilege, match="append-only"):
                lab.sql(statement)


def test_the_documented_grants_are_enough_to_run_the_gate_and_allow_no_more(lab, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text()
    [grants] = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
    lab.deliver(but=["tenant_c"])
    assert lab.cli("migrate").exit_code == 0
    lab.sql("create role partition_gate login password 'least'")
    try:
        lab.sql(grants.replace("database warehouse", "database lab"))
        with monkeypatch.context() as patch:
            patch.setenv("PGUSER", "partition_gate")
            patch.setenv("PGPASSWORD", "least")
            assert lab.run()["final_decision"] == "RECOVER"
            assert authorize(lab, "r1").exit_code == 0
            waiver = lab.cli("waive", "--batch", BATCH, *SIGNED, "--expires", "1h", "--json").json
            assert waiver["database_role"] == "partition_gate"
            assert lab.run()["final_decision"] == "PUBLISH"
            assert lab.cli("sweep").exit_code == 0
            assert len(lab.sql("table published_batch_current")) == 4
            for statement in (
                "delete from source_events",
                "insert into expected_partitions default values",
                "alter table judgement disable trigger append_only",
                "drop table seal cascade",
            ):
                with pytest.raises(psycopg2.errors.InsufficientPrivilege):
                    lab.sql(statement)
    finally:
        lab.sql("drop owned by partition_gate cascade; drop role partition_gate")
