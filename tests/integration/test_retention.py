"""Purges of the inputs are no faults, and `prune` forgets nothing that a decision rests on."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from partition_gate_dagster.gate.pending_batches import pending_batches
from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.ledger.open_ledger import connect
from partition_gate_dagster.project.project import Project
from tests.support.lab import BATCH, SIGNED, reasons

TODAY = datetime.now(UTC).date()
OLD = TODAY - timedelta(40)


def test_a_batch_that_is_purged_whole_is_left_alone_whatever_was_said_on_the_way(lab):
    for number, name in enumerate(("rows", "manifest", "rows and completions", "by halves", "waived")):
        lab.deliver(name, day=OLD + timedelta(number))
    lab.judge()
    published = lab.published()
    lab.sql("delete from source_events where batch_id in ('by halves', 'waived') and tenant_id = 'tenant_a'")
    assert set(lab.judge(command="sweep")) == {"by halves", "waived"}
    assert lab.cli("waive", "--batch", "waived", "--expires", "1h", *SIGNED).exit_code == 0
    assert lab.run("waived")["publication"]["partitions_kept"] == 1

    lab.sql(
        "delete from source_events where batch_id <> 'manifest';"
        "delete from expected_partitions where batch_id = 'manifest';"
        "delete from delivery_completion where batch_id = 'rows and completions'"
    )
    assert [lab.cli(command).exit_code for command in ("run", "sweep")] == [0, 0]
    assert lab.published() == published
    assert "held" not in lab.column("select state from published_batch_status")


def test_old_published_partitions_are_settled_also_in_a_batch_that_spans_the_boundary(lab):
    lab.declare(landing_retention="30d")
    lab.deliver(tenants={"old_a": 2, "old_b": 2}, day=OLD)
    lab.deliver(tenants={"young": 2}, day=TODAY)
    lab.deliver("never whole", day=OLD - timedelta(1), but=["tenant_c"])
    lab.judge()
    published = lab.published()
    lab.sql(
        "delete from source_events where record_id like '%/old_a/1' or tenant_id = 'old_b';"
        "delete from expected_partitions where tenant_id = 'old_b';"
        "update source_events set amount = 7 where tenant_id in ('young', 'old_a')"
    )
    assert lab.judge(command="sweep")[BATCH]["final_decision"] == "PUBLISH"
    assert (lab.published(), lab.published("amount")) == (published, [7, 7, 10, 10, 20, 20])
    assert set(lab.states().values()) == {"published"}
    assert {name: reasons(one) for name, one in lab.judge().items()} == {
        "never whole": {("tenant_c", "MISSING_DELIVERY")}
    }


def bundles(lab):
    return {path.name for path in (lab.directory / "evidence" / "source_events").iterdir()}


def test_a_schedule_judges_a_refusal_again_only_when_something_has_happened(lab):
    lab.deliver(but=["tenant_b", "tenant_c"], due_in="-1 hour")

    def judged():
        before = bundles(lab) if (lab.directory / "evidence").exists() else set()
        report = lab.run_with(Request(automatic=True))
        assert len(bundles(lab) - before) == len(report.batches)
        return [len(batch.findings) for batch in report.batches]

    assert [judged(), judged()] == [[2], []]
    assert lab.states()["tenant_b"] == "held"
    lab.sql("insert into source_events values ('late', 'tenant_b', '2026-09-22', %s, 1, now())", BATCH)
    assert [judged(), judged()] == [[2], []]
    lab.sql("delete from source_events where record_id = 'late'")
    lab.land(tenants={"tenant_b": 2, "tenant_c": 2})
    assert (judged(), lab.published()) == ([0], lab.landed())


def test_prune_deletes_only_the_runs_on_which_nothing_rests_and_records_it(lab):
    lab.deliver(but=["tenant_c"])
    lab.deliver("held", day="2026-09-23", but=["tenant_c"])
    authorizing, idle = (lab.judge()[BATCH] for _ in range(2))
    lab.land(tenants={"tenant_c": 2})
    publishing, refusing = lab.run(), lab.run("held")
    standing = "select * from published_batch_status order by batch_id, tenant_id"
    before = lab.sql(standing), lab.cli("missing", "--json").json
    lab.sql("select pg_sleep(1)")

    assert lab.cli("prune", "--older-than", "1d", "--json").json["gate_run_ids"] == []
    assert lab.cli("prune", "--older-than", "1s", "--dry-run", "--json").json["gate_run_ids"] == [idle["gate_run_id"]]
    assert len(bundles(lab)) == 4
    assert lab.cli("prune", "--older-than", "1s").exit_code == 0
    assert bundles(lab) == {Path(kept["evidence"]).name for kept in (authorizing, publishing, refusing)}
    assert lab.column("select gate_run_id from pruned_run") == [idle["gate_run_id"]]
    assert lab.sql("select 1 from census where gate_run_id = %s", idle["gate_run_id"]) == []
    assert (lab.sql(standing), lab.cli("missing", "--json").json) == before
    assert lab.cli("verify", lab.directory / publishing["evidence"], "--against-ledger").exit_code == 0

    for table in ("source_events", "expected_partitions"):
        lab.sql(f"delete from {table} where tenant_id = 'tenant_c'")
    assert [("tenant_c", "MANIFEST_ALTERED") in reasons(one) for one in lab.judge().values()] == [True, True]


def test_neither_retention_nor_a_purge_turns_a_waiver_or_a_withdrawal_into_a_pass(lab):
    lab.declare(landing_retention="30d")
    for number, name in enumerate(("never came", "purged", "withdrawn")):
        lab.deliver(name, day=OLD - timedelta(number), but=[] if name == "withdrawn" else ["tenant_c"])
        lab.cli("waive", "--batch", name, "--expires", "1h", *SIGNED)
    lab.judge()
    for table in ("source_events", "expected_partitions", "delivery_completion"):
        lab.sql(f"delete from {table} where batch_id = 'purged'")
    assert (lab.cli("run").exit_code, lab.states("purged")["tenant_c"]) == (0, "waived")

    lab.sql("set session_replication_role = replica; update waiver set expires_at = now()")
    withdraw = ("withdraw", "--batch", "withdrawn", "--tenant", "tenant_a", *SIGNED)
    lab.cli(*withdraw)
    assert {name: reasons(one) - {(None, "STALE")} for name, one in lab.judge().items()} == {
        "never came": {("tenant_c", "MISSING_DELIVERY")},
        "purged": {("tenant_c", "MISSING_DELIVERY")},
        "withdrawn": {("tenant_a", "WITHDRAWN")},
    }

    lab.land("never came", {"tenant_c": 2}, OLD)
    lab.cli(*withdraw, "--undo")
    assert lab.cli("authorize", "--batch", "purged", *SIGNED, "--json").json["cancelled"]
    assert (lab.cli("run").exit_code, len(lab.published())) == (0, 16)


@pytest.mark.parametrize("the_rest", ["settled", "superseded"])
def test_a_revision_that_leaves_out_a_tenant_who_never_came_must_be_authorized(lab, the_rest):
    lab.declare(publish="partition", overlap="replace", **{"landing_retention": "30d"} if the_rest == "settled" else {})
    lab.deliver(tenants={"tenant_a": 2, "tenant_c": 2}, day=OLD, but=["tenant_c"])
    lab.sql("update expected_partitions set manifest_created_at = now() - interval '1 hour'")
    lab.run()
    if the_rest == "superseded":
        lab.deliver("restated", {"tenant_a": 2}, OLD)
        lab.sql("update expected_partitions set manifest_created_at = now() where batch_id = 'restated'")
        assert lab.run("restated")["final_decision"] == "PUBLISH"
    lab.sql("delete from expected_partitions where tenant_id = 'tenant_c'")
    lab.sql("update expected_partitions set manifest_revision = 'r2' where batch_id = %s", BATCH)
    for _ in range(2):
        assert reasons(lab.judge()[BATCH]) == {(None, "MANIFEST_REVISION_MISMATCH")}
    assert f"partition-gate authorize --batch {BATCH}" in lab.cli("status").stdout
    lab.cli("authorize", "--batch", BATCH, *SIGNED)
    assert (lab.cli("run").exit_code, len(lab.published())) == (0, 2)


def test_rows_that_vanish_inside_the_retention_are_reported(lab):
    lab.declare(landing_retention="30d")
    lab.deliver(day=TODAY)
    lab.run()
    lab.sql("truncate source_events")
    assert ("tenant_a", "MISSING_DELIVERY") in reasons(lab.judge(command="sweep")[BATCH])
    assert len(lab.published()) == 6


def test_authorizing_again_after_a_purge_removes_no_row(lab):
    lab.declare(counts="at_least", completions=None)
    for day in (OLD, TODAY):
        lab.deliver("half purged", day=day)
    lab.sql("update source_events set record_id = record_id || business_date")
    lab.deliver("purged", day=OLD - timedelta(1))
    lab.sql("update expected_partitions set expected_row_count = 0, allow_empty = true where batch_id = 'purged'")
    lab.judge()
    published = lab.published()
    lab.sql("delete from source_events where business_date < %s", TODAY)
    lab.sql("delete from expected_partitions where business_date = %s", OLD)
    assert lab.cli("authorize", "--from", OLD - timedelta(1), "--to", TODAY, *SIGNED).exit_code == 0
    assert [lab.cli(command).exit_code for command in ("run", "sweep")] == [0, 0]
    assert (len(published), lab.published()) == (18, published)


def test_a_schedule_and_a_sensor_see_everything_that_a_refusal_was_judged_on(lab):
    lab.declare(revisions="latest")
    lab.deliver("stray", {"tenant_a": 1})
    lab.land("stray", {"stranger": 1})
    for revision in ("r1", "r2"):
        lab.expect("tied", {"tenant_a": 1}, TODAY, revision)
    lab.land("tied", {"tenant_a": 1}, TODAY, "r2")
    lab.sql("update expected_partitions set manifest_created_at = now() - interval '1 hour'")

    def pending_and_judged():
        project = Project(lab.directory)
        with connect(project) as db:
            pending = pending_batches(db, project.feed())
        judged = {batch.batch_id: batch.final_decision for batch in lab.run_with(Request(automatic=True)).batches}
        return pending and pending.batch_ids, judged

    assert pending_and_judged()[1] == {"stray": "RECOVER", "tied": "REJECT_MANIFEST"}
    assert pending_and_judged() == (None, {})
    lab.sql("update expected_partitions set manifest_created_at = now() where manifest_revision = 'r2'")
    assert pending_and_judged() == (["tied"], {"tied": "PUBLISH"})
    lab.cli("erase", "--tenant", "stranger", *SIGNED)
    assert pending_and_judged() == (["stray"], {"stray": "PUBLISH"})


def test_a_schedule_judges_a_failed_test_again_because_it_may_read_anything(lab):
    lab.write(
        "tests/has_company.sql",
        "select 1 from {{ source('landing', 'source_events') }} where (select count(*) from landing.source_events) < 2",
    )
    lab.deliver(tenants={"tenant_a": 1})
    assert [batch.final_decision for batch in lab.run_with(Request(automatic=True)).batches] == ["RECOVER"]
    lab.deliver("later", {"tenant_a": 1}, TODAY)
    lab.run_with(Request(automatic=True))
    assert lab.published() == lab.landed()
