"""No dbt command or setting gets an unjudged row out, or drops a published one."""

import pytest

from partition_gate_dagster.gate.plan import Contents, Entry, Plan
from partition_gate_dagster.gate.publication import Change, NotClearedError, publish
from partition_gate_dagster.gate.session import open_session
from partition_gate_dagster.ledger.batch_partition import BatchPartition
from partition_gate_dagster.project.project import Project
from tests.support.lab import BATCH


def configure(lab, text):
    project = lab.directory / "dbt_project.yml"
    project.write_text(f"{project.read_text()}\n{text}\n")


def test_a_bare_dbt_build_before_any_gate_run_publishes_nothing(lab):
    lab.deliver()
    assert lab.dbt("build").success
    assert lab.column("select count(*) from published_batch") == [0]


@pytest.mark.parametrize("flags", [[], ["--full-refresh"]], ids=["bare", "full refresh"])
def test_dbt_build_leaves_the_published_rows_as_they_are_and_warns_of_what_is_held(lab, flags):
    lab.write("models/copied.sql", "{{ config(materialized='table') }} select * from {{ ref('published_batch') }}")
    lab.deliver()
    lab.deliver("short", day="2026-01-01", but=["tenant_c"])
    lab.judge()
    lab.deliver("unjudged", day="2026-01-02")
    built = lab.dbt("build", *flags)
    assert built.success
    assert [r.node.name for r in built.results if r.status == "warn"] == ["source_events_completeness_verdict"]
    assert lab.published() == lab.column("select record_id from copied order by 1")
    assert lab.published() == lab.landed(where=f"batch_id = '{BATCH}'")


@pytest.mark.parametrize(
    ("setting", "variable", "said"),
    [
        ("", ("DBT_EXCLUDE_RESOURCE_TYPES", "test"), "did not run"),
        ("data_tests: {+enabled: false}", None, "is disabled or missing"),
        ("on-run-start: ['select 1 / 0']", None, "division by zero"),
    ],
    ids=["deselected", "disabled", "a hook errors"],
)
def test_a_required_test_that_does_not_run_gives_unknown(lab, monkeypatch, setting, variable, said):
    configure(lab, setting)
    if variable:
        monkeypatch.setenv(*variable)
    lab.deliver()
    done = lab.cli("run", "--json")
    [batch] = done.json["batches"]
    assert (done.exit_code, batch["final_decision"], lab.published()) == (1, "UNKNOWN", [])
    assert said in batch["problems"][0]


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("select 1 / 0", "division by zero"),
        ("select 0 as failures, false as should_warn, false as should_error", "counted 0"),
    ],
    ids=["errors", "always passes"],
)
def test_a_required_test_that_errors_or_miscounts_gives_unknown(lab, query, said):
    signature = "get_test_sql(main_sql, fail_calc, warn_if, error_if, limit)"
    lab.write("macros/own.sql", f"{{% macro {signature} %}} {query} {{% endmacro %}}")
    lab.deliver(but=["tenant_c"])
    batch = lab.run()
    assert (batch["final_decision"], lab.published()) == ("UNKNOWN", [])
    assert said in batch["problems"][0]


def test_lenient_test_settings_do_not_soften_a_verdict(lab):
    configure(lab, "data_tests: {+severity: warn, +error_if: '>100', +limit: 0, +where: 'false', +fail_calc: '0'}")
    lab.deliver(but=["tenant_c"])
    assert lab.run()["final_decision"] == "RECOVER"


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("models/partition_gate/published_batch.sql", "'partition_gate_published'", "'table'"),
        ("vendor/partition_gate/macros/census/census.sql", "count(*) as observed_row_count", "2 as observed_row_count"),
    ],
    ids=["model", "census"],
)
def test_an_edited_model_or_census_is_refused(lab, file, old, new):
    lab.write(file, (lab.directory / file).read_text().replace(old, new))
    lab.deliver(but=["tenant_c"])
    done = lab.cli("run")
    assert (done.exit_code, lab.published()) == (2, [])
    assert "init --upgrade" in done.stderr


def test_the_publishing_transaction_refuses_a_refusal_an_audit_and_a_pass_since_overruled(lab):
    lab.deliver("short", day="2026-01-01", but=["tenant_c"])
    lab.deliver()
    refusal = lab.run("short")
    audit = lab.run(BATCH, "--audit-only")
    project = Project(lab.directory)
    feed = project.feed()

    def publishes(batch):
        partition = BatchPartition(batch["batch_id"], "tenant_zero", "2026-09-22")
        plan = Plan({batch["batch_id"]: True}, {partition: Entry(partition, "published", Contents(0, 0))})
        with open_session(project, [feed]) as session:
            try:
                return bool(publish(session.db, [Change(session.feeds[0], plan, batch["gate_run_id"])]))
            except NotClearedError:
                return False

    assert not publishes(refusal)
    assert not publishes(audit)
    passed = lab.run()
    assert publishes(passed)
    lab.run(BATCH, "--revision", "r9")
    assert not publishes(passed)
