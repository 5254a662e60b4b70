"""Withdrawals, erasures and control totals show in `status`, `report`, `history`, `missing` and the alerts."""

import pytest

from tests.support.inboxes import webhooks
from tests.support.lab import BATCH, DAY, SIGNED
from tests.support.programs import browser_page


@pytest.fixture
def inbox(monkeypatch):
    with webhooks() as server:
        for role in ("consumer", "producer"):
            monkeypatch.setenv(f"PARTITION_GATE_ALERTS_{role.upper()}", f"http://{server.address}/{role}")
        yield server


def shown(lab, *command):
    done = lab.cli(*command)
    assert done.exit_code == 0, done.stderr
    return " ".join(done.stdout.split())


def test_what_is_taken_back_is_shown_everywhere_and_told_once(lab, inbox, tmp_path):
    lab.deliver(due_in="-1 hour")
    lab.run()
    both = ("--tenant", "tenant_a", "--tenant", "tenant_b")
    lab.cli("withdraw", "--batch", BATCH, *both, "--by", "finance", "--reason", "tenant_a and tenant_b sent cents")
    lab.cli("erase", "--tenant", "tenant_c", "--by", "legal", "--reason", "contract ended")
    lab.cli("alerts")
    [(first, withdrawn), (second, erased)] = inbox.take()
    assert (first, second) == ("/consumer", "/consumer")
    assert withdrawn["title"] == f"source_events: rows of batch {BATCH} are withdrawn"
    assert "legal erased tenant tenant_c and its 2 rows" in erased["message"]

    overview = shown(lab, "status")
    assert "tenant_a - 1 withdrawn" in overview
    assert f"finance withdrew 4 rows of batch {BATCH} (tenant_a, tenant_b)" in overview
    assert "finance withdrew 2 rows" in shown(lab, "status", "--tenant", "tenant_a", "--date", DAY)
    assert "erased. legal erased" in shown(lab, "status", "--tenant", "tenant_c", "--date", DAY)
    [feed] = lab.cli("status", "--json").json["feeds"]
    assert (feed["states"]["withdrawn"], [one["kind"] for one in feed["take_backs"]]) == (2, ["erasure", "withdrawal"])

    shown(lab, "report", "--output", tmp_path / "all.html")
    assert all(words in (tmp_path / "all.html").read_text() for words in ("sent cents", "contract ended"))
    shown(lab, "report", "--tenant", "tenant_a", "--output", tmp_path / "a.html")
    own = (tmp_path / "a.html").read_text()
    assert "partitions withdrawn" in own
    assert [word for word in ("tenant_b", "tenant_c", "contract ended") if word in own] == []

    assert "withdraw --undo --batch" in lab.cli("run", "--batch", BATCH).stdout
    assert inbox.titles() == [("/producer", f"source_events: batch {BATCH} is held")]
    lab.cli("withdraw", "--undo", "--batch", BATCH, *SIGNED)
    assert inbox.titles() == [("/consumer", f"source_events: a withdrawal from batch {BATCH} is lifted")]
    assert lab.run()["final_decision"] == "PUBLISH"
    assert "withdr" not in shown(lab, "status")

    story = shown(lab, "history", "--batch", BATCH)
    for line in (
        "withdrawal 4 rows of tenant_a, tenant_b by finance (role gate): tenant_a and tenant_b sent cents",
        "2 partitions withdrawn, 4 rows removed; cause: withdraw",
        "erasure tenant tenant_c by legal (role gate): contract ended",
        "withdrawal lifted for tenant_a, tenant_b by finance",
    ):
        assert line in story


def test_control_totals_stand_beside_the_counts(lab, inbox, tmp_path):
    lab.sql("alter table expected_partitions add amount_total numeric")
    lab.declare(totals={"amount_total": "amount"}, publish="partition")
    lab.deliver(tenants={"tenant_a": 2, "tenant_b": 2})
    lab.sql("update expected_partitions set delivery_deadline = null, amount_total = 30")
    lab.sql("update source_events set amount = 20.01 where tenant_id = 'tenant_b' and amount = 20")
    assert "overdue" not in lab.cli("run").stdout
    [(_, alert)] = inbox.take()
    assert "amount_total: declared 30, landed 30.01" in alert["message"]

    assert "totals amount_total 30 of 30 " in shown(lab, "status", "--tenant", "tenant_a", "--date", DAY)
    worst = lab.cli("status", "--json").json["feeds"][0]["partitions"][0]
    assert (worst["declared_totals"], worst["observed_totals"]) == ({"amount_total": "30"}, {"amount_total": "30.01"})
    assert "2 rows in 1 partition written (amount_total 30)" in shown(lab, "history", "--batch", BATCH)
    missing = shown(lab, "missing")
    assert "amount_total 30.01 of 30" in missing
    assert "overdue" not in missing
    assert shown(lab, "missing", "--csv").endswith("true,CONTROL_TOTAL_MISMATCH,amount_total 30.01 of 30")

    shown(lab, "report", "--output", tmp_path / "report.html")
    with browser_page() as page:
        page.goto((tmp_path / "report.html").as_uri())
        assert "amount_total 30.01 of 30" in page.inner_text("#detail")


def test_of_two_held_batches_each_is_its_own_owners(lab, inbox):
    lab.deliver("stale", day="2026-09-19", due_in="-1 hour")
    lab.deliver("short", but=["tenant_c"], due_in="-1 hour")
    lab.sql("update source_events set loaded_at = now() - interval '9 hours'")
    for told in (lab.cli("run").stdout, shown(lab, "status")):
        assert "HOLD: the producer must act" in told
        assert "HOLD: the consumer must act" in told
    assert inbox.titles() == [
        ("/consumer", "source_events: batch stale is held"),
        ("/producer", "source_events: batch short is held"),
    ]
    incidents = lab.cli("status", "--json").json["feeds"][0]["incidents"]
    assert {one["batch_id"]: one["must_act"] for one in incidents} == {"stale": "consumer", "short": "producer"}
