"""Purges of the inputs are no faults, and `prune` forgets nothing that a decision rests on."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from partition_gate_dagster.gate.request import Request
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
