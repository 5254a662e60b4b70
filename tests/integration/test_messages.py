"""What is wrong with a feed or its database is said once, clearly, and is never a decision."""

import contextlib

import pytest

from partition_gate_dagster.errors import UsageError
from partition_gate_dagster.evidence.records import Decision
from partition_gate_dagster.reporting.advice import next_steps
from tests.support.lab import feed_table
from tests.support.programs import free_port


def test_no_database_is_named_without_its_password(lab, monkeypatch):
    monkeypatch.setenv("PGPORT", str(free_port()))
    monkeypatch.setenv("PGPASSWORD", "open sesame")
    done = lab.cli("run")
    assert done.exit_code == 1
    assert "Cannot connect to PostgreSQL as gate@127.0.0.1" in done.stderr
    assert "sesame" not in done.stderr


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("drop table source_events", "The landing table landing.source_events of feed `source_events` does not exist"),
        ("drop table expected_partitions", "The manifest table landing.expected_partitions"),
        ("alter table delivery_completion drop completed_at", "lacks the column completed_at"),
        (
            "alter table expected_partitions alter business_date type int using 0",
            "The manifest table landing.expected_partitions has business_date as integer",
        ),
        ("alter table source_events rename tenant_id to tenant", "has no column `tenant_id`. Did you mean `tenant`?"),
        ("alter table source_events drop record_id", "partition_gate.key: landing.source_events has no column"),
        ("alter table source_events alter record_id type json using null", "cannot tell two values of `record_id`"),
        ("alter table source_events alter loaded_at type bigint using 0", "loaded_at_field: cannot read `loaded_at`"),
        ("alter table source_events add _publication_id int", "a name that the gate needs"),
        ("create schema analytics; create table analytics.published_batch ()", "is not a table that the gate made"),
    ],
)
def test_a_missing_or_unfit_table_or_column_is_named(lab, change, said):
    lab.sql(change)
    done = lab.cli("run")
    assert (done.exit_code, done.stdout) == (2, "")
    assert said in done.stderr


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("publish_as:", "publsh_as:", "unknown key `publsh_as`. Did you mean `publish_as`?"),
        ("overlap: refuse", "overlap: replaces", "Did you mean `replace`?"),
        ("overlap: refuse", "due_every: daily", "partition_gate.due_every: `daily` is not a duration"),
        ("overlap: refuse", "tenant: lower(tenant_id", "partition_gate.tenant: cannot read `lower(tenant_id`"),
        ("overlap: refuse", "completions: null", "does not match the feed's settings"),
        ("loaded_at_field: loaded_at", "enabled: true", "set dbt's `loaded_at_field`"),
    ],
)
def test_a_wrong_setting_is_named_with_its_file(lab, old, new, said):
    lab.declare(overlap="refuse")
    lab.write("models/sources.yml", (lab.directory / "models/sources.yml").read_text().replace(old, new))
    done = lab.cli("run")
    assert done.exit_code == 2
    assert "models/sources.yml, feed `source_events`" in done.stderr
    assert said in done.stderr


def test_a_manifest_that_is_made_from_what_landed_is_refused(lab):
    lab.write("models/staged.sql", "select * from {{ source('landing', 'source_events') }}")
    lab.write("models/counted.sql", "select tenant_id, count(*) from {{ ref('staged') }} group by 1")
    with contextlib.suppress(UsageError):
        lab.declare(manifest="counted")
    done = lab.cli("run")
    assert (done.exit_code, "`counted` is made from the landing table" in done.stderr) == (2, True)


def test_of_several_feeds_one_must_be_chosen_and_each_keeps_its_own_record(lab):
    lab.sql("create view refunds as select * from source_events where tenant_id <> 'tenant_c'")
    lab.declare(feed_table(), feed_table("refunds", publish_as="published_refunds"))
    lab.deliver()
    assert "Choose one with --feed: refunds, source_events" in lab.cli("run").stderr
    assert "Did you mean `refunds`?" in lab.cli("run", "--feed", "refund").stderr
    assert [lab.cli("run", "--feed", feed).exit_code for feed in ("source_events", "refunds")] == [0, 20]
    assert set(lab.states().values()) == {"published"}


def test_an_operator_sees_the_verdicts_what_is_missing_and_the_next_command(lab):
    lab.deliver(but=["tenant_c"])
    lines = [" ".join(line.split()) for line in lab.cli("run").stdout.splitlines()]
    assert "2026-09-23 r1 (first seen) pass pass fail pass RECOVER" in lines
    assert "tenant_c 2026-09-22 MISSING_DELIVERY 2 0 not yet due" in lines
    assert any("partition-gate run --batch 2026-09-23" in line for line in lines)


def test_rows_with_no_manifest_may_be_history_to_adopt_but_a_missing_batch_is_not():
    def commands(*reasons):
        return [step.arguments[0] for step in next_steps(Decision.REJECT_MANIFEST, reasons, "b1", None)]

    assert commands("MANIFEST_MISSING", "UNEXPECTED_PARTITION") == ["run", "adopt"]
    assert commands("MANIFEST_MISSING", "NO_TIMESTAMP") == ["run", "authorize"]
    assert commands("MANIFEST_MISSING", "MANIFEST_ALTERED") == ["run", "authorize"]


@pytest.mark.parametrize("decision", [Decision.RECOVER, Decision.HOLD])
def test_the_advice_on_a_silent_tenant_allows_for_a_holiday(decision):
    assert "holiday" in next_steps(decision, ["MISSING_DELIVERY"], "b1", None)[-1].advice


def test_lifting_a_withdrawal_is_offered_beside_other_findings_too():
    steps = next_steps(Decision.RECOVER, ["WITHDRAWN", "ROWS_REMOVED"], "b1", None)
    assert ["withdraw", "--undo"] in [step.arguments[:2] for step in steps]


def test_a_block_on_a_whole_source_is_refused(lab):
    text = (lab.directory / "models/sources.yml").read_text()
    lab.write("models/sources.yml", text.replace("  tables:", "  config: {meta: {partition_gate: {}}}\n  tables:"))
    for command in ("init", "run"):
        done = lab.cli(command)
        assert done.exit_code == 2
        assert "sources.yml: the `partition_gate` block is on the whole source `landing`" in done.stderr
