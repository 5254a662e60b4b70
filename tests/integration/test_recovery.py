"""`missing` and `recover`."""

import csv
import io

import pytest

from partition_gate_dagster.gate.request import Request
from tests.support import loaders
from tests.support.lab import BATCH, DAY


@pytest.fixture(autouse=True)
def _no_calls_yet():
    loaders.calls.clear()


def test_missing_lists_what_to_ask_of_whom_as_a_table_csv_or_json(lab):
    assert "has not run" in lab.cli("missing").stderr
    lab.deliver(tenants={"=cmd()": 2, "short\x1b[2J": 3, "whole": 1}, but=["=cmd()"])
    lab.sql("delete from source_events where record_id like '%/3'")
    lab.sql("update expected_partitions set delivery_deadline = now() where tenant_id = '=cmd()'")
    lab.land(tenants={"stray": 1}, day="0001-01-01 BC")
    lab.judge()
    stray, first, second = lab.cli("missing", "--json").json["partitions"]
    assert (stray["business_date"], stray["reasons"]) == ("0001-01-01", ["UNEXPECTED_PARTITION"])
    assert first.pop("delivery_deadline")
    assert first == {
        "feed": "source_events",
        "batch_id": BATCH,
        "tenant_id": "=cmd()",
        "business_date": DAY,
        "expected_row_count": 2,
        "observed_row_count": 0,
        "manifest_revision": "r1",
        "owner": "producer",
        "overdue": True,
        "reasons": ["MISSING_DELIVERY"],
        "final_decision": "RECOVER",
        "state": "held",
        "declared_totals": None,
        "observed_totals": None,
        "usual_row_count": None,
    }
    assert (second["observed_row_count"], second["overdue"]) == (2, False)
    rows = list(csv.DictReader(io.StringIO(lab.cli("missing", "--csv").stdout)))
    assert [row["tenant_id"] for row in rows] == ["stray", "'=cmd()", "short\\x1b[2J"]
    table = lab.cli("missing", "--tenant", "short\x1b[2J").stdout
    assert "short\\x1b[2J 2026-09-22 3 2 r1 producer no ROW_COUNT_MISMATCH" in " ".join(table.split())
    assert "cmd" not in table


def test_recover_loads_exactly_what_still_fails_and_publishes_in_one_run(lab):
    lab.declare(loader="tests.support.loaders:load")
    lab.deliver(but=["tenant_b", "tenant_c"])
    lab.deliver("2026-09-24", day="2026-09-23", but=["tenant_a"])
    lab.deliver("rejected", day="2026-09-24", but=["tenant_a"])
    lab.sql("update expected_partitions set allow_empty = null where batch_id = 'rejected'")
    lab.judge()
    assert len(lab.cli("recover", "--dry-run", "--json").json["partitions"]) == 3
    assert loaders.calls == lab.published() == []

    lab.land(tenants={"tenant_b": 2})
    done = lab.cli("recover", "--json")
    assert loaders.calls == [[(BATCH, "tenant_c"), ("2026-09-24", "tenant_a")]]
    assert [batch["final_decision"] for batch in done.json["batches"]] == ["PUBLISH", "PUBLISH", "REJECT_MANIFEST"]
    assert lab.published() == lab.landed(where="batch_id <> 'rejected'")
    assert lab.cli("recover", "--batch", BATCH, "--json").json["batches"] == []


@pytest.mark.parametrize(
    ("loader", "exit_code", "message"),
    [("loaders:fail", 1, "leaving 1 partition held. ConnectionError"), ("loaders:absent", 2, "cannot import")],
)
def test_a_loader_that_fails_is_named_and_nothing_is_published(lab, loader, exit_code, message):
    lab.declare(loader=f"tests.support.{loader}")
    lab.deliver(but=["tenant_c"])
    lab.judge()
    done = lab.cli("recover")
    assert done.exit_code == exit_code
    assert message in done.stderr
    assert "hunter2" not in done.stderr
    assert lab.published() == []


def test_recover_leaves_alone_healthy_tenants_gone_stale_and_batches_not_yet_due(lab):
    lab.declare(loader="tests.support.loaders:load")
    lab.deliver(but=["tenant_c"], due_in="-1 hour")
    lab.sql("update source_events set loaded_at = now() - interval '7 hours'")
    lab.expect("tomorrow", day="2026-09-23", due_in="5 hours")
    lab.run_with(Request(automatic=True))
    assert lab.cli("recover").exit_code == 0
    assert loaders.calls == [[(BATCH, "tenant_c")]]
    assert set(lab.states("tomorrow").values()) == {"waiting"}


def test_recover_never_overwrites_a_delivery_in_progress_and_refuses_an_unknown_batch(lab):
    lab.declare(loader="tests.support.loaders:load")
    lab.expect(tenants={"late": 2}, due_in="-1 hour")
    lab.deliver(tenants={"arriving": 2}, due_in="5 hours")
    lab.sql("delete from source_events where amount = 20; delete from delivery_completion")
    lab.run_with(Request(automatic=True))
    assert lab.cli("recover").exit_code == 20
    assert lab.states()["arriving"] == "waiting"
    lab.judge()
    assert "Nothing to recover" in lab.cli("recover").stderr
    assert loaders.calls == [[(BATCH, "late")]]

    unknown = lab.cli("recover", "--batch", "2026-09-32")
    assert (unknown.exit_code, "has no judged batch `2026-09-32`" in unknown.stderr) == (2, True)
    assert lab.cli("recover", "--batch", BATCH).exit_code == 0
