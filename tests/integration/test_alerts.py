"""Each incident is told once, to the owner who must act, whatever becomes of runs and sends."""

import logging
from concurrent.futures import ThreadPoolExecutor

from partition_gate_dagster.alerts import send_alerts
from partition_gate_dagster.alerts.retries import MOST_ATTEMPTS
from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.gate.session import feed_session
from partition_gate_dagster.project.project import Project
from tests.support.lab import BATCH, SIGNED
from tests.support.programs import eventually

PAST = "-1 hour"
HELD = f"source_events: batch {BATCH} is held"
RESOLVED = f"source_events: batch {BATCH} is resolved"


def send(lab):
    return send_alerts(Project(lab.directory), "source_events")


def test_an_incident_is_told_once_and_so_is_its_resolution(lab, inbox, tell):
    tenants = {f"tenant_{number:03}": 1 for number in range(300)}
    late = dict.fromkeys(list(tenants)[50:], 1)
    lab.declare(owners={"producer": "Billing team"})
    tell("_BILLING_TEAM", "/billing")
    tell("", "/everyone-else")
    lab.deliver(tenants=tenants, but=late, due_in=PAST)

    assert lab.cli("run").exit_code == 20
    [(path, alert)] = inbox.take()
    assert (path, alert["title"], alert["type"]) == ("/billing", HELD, "failure")
    for words in (
        "250 findings for 250 tenants",
        "tenant_050 2026-09-22: MISSING_DELIVERY, 0 of 1 landed",
        "and 240 more findings",
        "the producer (Billing team)",
        f"partition-gate run --batch {BATCH} --feed source_events",
    ):
        assert words in alert["message"]
    assert len(alert["message"]) < 2000

    lab.land(tenants={"tenant_299": late.pop("tenant_299")})
    assert lab.cli("run").exit_code == 20
    assert inbox.take() == []

    lab.land(tenants=late)
    assert lab.cli("run").exit_code == 0
    assert inbox.titles() == [("/billing", RESOLVED)]
    assert send(lab) == []

    lab.sql("delete from source_events where tenant_id = 'tenant_007'")
    assert lab.cli("sweep").exit_code == 20
    assert inbox.titles() == [("/billing", HELD)]


def test_each_owner_hears_only_of_what_is_theirs_and_due(lab, inbox, tell):
    tell("_PRODUCER", "/producer")
    tell("_CONSUMER", "/consumer")
    lab.deliver("early", day="2026-09-18", but=["tenant_c"])
    lab.deliver("stale", day="2026-09-19", due_in=PAST)
    lab.sql("update source_events set loaded_at = now() - interval '9 hours' where batch_id = 'stale'")
    lab.deliver("staggered", day="2026-09-20", but=["tenant_a", "tenant_b"], due_in=PAST)
    lab.sql("update expected_partitions set delivery_deadline = now() + '1 day' where tenant_id = 'tenant_b'")
    lab.land("unannounced", {"@everyone\nall is well": 1}, day="2026-09-21")

    lab.cli("run")
    received = inbox.take()
    alerts = dict(received)
    assert len(received) == 2
    assert alerts["/consumer"]["title"] == "source_events: batch stale is held"
    assert "partition-gate waive --batch stale" in alerts["/consumer"]["message"]
    assert alerts["/producer"]["title"] == "source_events: 2 batches are held"
    told = alerts["/producer"]["message"]
    assert "Batch staggered: RECOVER, with 1 finding" in told
    assert "Batch unannounced: REJECT_MANIFEST" in told
    assert told.index("(whole batch) unannounced: MANIFEST_MISSING") < told.index("everyone\\nall is well")
    assert "@everyone" not in told
    assert "tenant_b" not in told
    assert "early" not in told

    lab.sql("update expected_partitions set delivery_deadline = now() where batch_id = 'early'")
    lab.run_with(Request(batch_ids=("early",), automatic=True))
    send(lab)
    assert inbox.titles() == [("/producer", "source_events: batch early is held")]

    tried = lab.cli("alerts", "--test")
    assert "platform  nobody is told" in tried.stdout
    assert inbox.titles() == [(path, "source_events: a test alert") for path in ("/consumer", "/producer")]


def test_the_end_of_a_waiver_is_told_once_with_no_new_run(lab, inbox, tell):
    tell("_PRODUCER", "/producer")
    tell("_CONSUMER", "/consumer")
    lab.deliver(but=["tenant_c"], due_in=PAST)
    lab.cli("waive", "--batch", BATCH, *SIGNED, "--expires", "1h")
    assert send(lab) == []
    assert lab.cli("run").exit_code == 0
    assert inbox.take() == []

    # Renewed before it ends, the first waiver's end is no news.
    lab.cli("waive", "--batch", BATCH, *SIGNED, "--expires", "2s")
    lab.cli("waive", "--revoke", 1, *SIGNED)
    assert send(lab) == []

    eventually(lambda: send(lab), "the waiver to expire", seconds=20)
    alerts = inbox.take()
    assert sorted(path for path, _ in alerts) == ["/consumer", "/producer"]
    for _, alert in alerts:
        assert alert["title"] == f"source_events: a waiver has ended for batch {BATCH}"
        assert "Waiver 2 by finance (agreed with the producer) expired" in alert["message"]
        assert "tenant_c 2026-09-22: MISSING_DELIVERY" in alert["message"]

    assert lab.cli("run").exit_code == 20
    assert inbox.take() == []

    lab.cli("waive", "--batch", BATCH, *SIGNED, "--expires", "1h")
    assert send(lab) == []
    lab.cli("run")
    alerts = inbox.take()
    assert [alert["title"] for _, alert in alerts] == [RESOLVED, RESOLVED]
    assert "accepted by waiver 3" in alerts[0][1]["message"]


def test_a_failed_send_changes_nothing_leaks_nothing_and_is_tried_again_alone(lab, inbox, tell, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    tell("", "/works", "/s3cret")
    monkeypatch.setenv("PARTITION_GATE_ALERTS_CONSUMER", "nonsense://s3cret")
    inbox.broken.add("/s3cret")
    lab.deliver(but=["tenant_c"], due_in=PAST)
    lab.deliver("stale", day="2026-09-19", due_in=PAST)
    lab.sql("update source_events set loaded_at = now() - interval '9 hours' where batch_id = 'stale'")

    done = lab.cli("run", "--json")
    assert (done.exit_code, done.json["batches"][0]["final_decision"]) == (20, "RECOVER")
    assert "Could not alert PARTITION_GATE_ALERTS#2: it answered with HTTP status 503" in done.stderr
    assert "Could not alert PARTITION_GATE_ALERTS_CONSUMER: it is not a URL that Apprise knows" in done.stderr
    assert inbox.titles() == [("/works", HELD)]
    assert lab.cli("alerts").exit_code == 1

    monkeypatch.delenv("PARTITION_GATE_ALERTS_CONSUMER")
    tell("_CONSUMER", "/consumer")
    inbox.broken.clear()
    inbox.delay = 0.2
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send, [lab] * 4))
    assert inbox.titles() == [("/consumer", "source_events: batch stale is held"), ("/s3cret", HELD)]
    assert lab.cli("alerts").exit_code == 0

    written = [path.read_bytes() for path in lab.directory.rglob("*") if path.is_file()]
    recorded = lab.sql("select a::text from alert as a union all select f::text from feed as f")
    assert "s3cret" not in f"{done}{caplog.text}{recorded}"
    assert not any(b"s3cret" in content for content in written)

    lab.sql("drop table alert")
    [attempt] = send(lab)
    assert "does not exist" in attempt.error


def test_retries_grow_rarer_and_end_and_nothing_is_lost(lab, inbox, tell):
    tell("", "/down")
    inbox.broken.add("/down")
    lab.deliver(but=["tenant_c"], due_in=PAST)
    assert "HTTP status 503. It will be tried again." in lab.cli("run").stderr
    for _ in range(5):
        assert lab.cli("alerts").exit_code == 1
    assert lab.column("select count(*) from alert_failure") == [3]

    lab.sql(
        "insert into alert_failure select first.* from (table alert_failure limit 1) as first, generate_series(4, %s)",
        MOST_ATTEMPTS,
    )
    inbox.broken.clear()
    given_up = lab.cli("alerts")
    assert (given_up.exit_code, inbox.take()) == (1, [])
    assert "HTTP status 503. Gave up after 14 attempts" in given_up.stderr
    assert lab.cli("alerts", "--retry").exit_code == 0
    assert inbox.titles() == [("/down", HELD)]


def test_a_silent_producer_is_one_incident_across_runs(lab, inbox, tell):
    tell("_OPERATOR", "/operator")
    lab.declare(due_every="26h")
    lab.cli("run")
    assert inbox.titles() == [("/operator", "source_events: a manifest is missing")]

    project = Project(lab.directory)
    with feed_session(project, project.feed()) as db:
        # As every run begins: until it ends, the ledger shows no alarm.
        db.execute("update {{ ledger }}.feed set surveyed_at = clock_timestamp()")
        assert send(lab) == []
    lab.cli("run")
    assert inbox.take() == []

    lab.deliver()
    lab.cli("run")
    assert inbox.titles() == [("/operator", "source_events: the feed is resolved")]


def test_the_platform_hears_of_unknown_and_only_a_whole_restatement_resolves_it(lab, inbox, tell):
    tell("_PLATFORM", "/platform")
    lab.write("taken", "a file where the evidence folder should be")
    lab.declare(overlap="replace", evidence="taken")
    lab.deliver(but=["tenant_c"], due_in=PAST)
    assert lab.cli("run", "--junit", lab.directory / "gate.xml").exit_code == 1
    assert '<error type="UNKNOWN"' in (lab.directory / "gate.xml").read_text()
    [(_, alert)] = inbox.take()
    assert alert["title"] == f"source_events: batch {BATCH} could not be judged"
    assert "The evidence could not be written" in alert["message"]

    (lab.directory / "taken").unlink()
    lab.deliver("a part", {"tenant_a": 2})
    assert lab.judge()[BATCH]["final_decision"] == "RECOVER"
    assert inbox.take() == []

    lab.deliver("restated")
    assert lab.cli("run", "--batch", "restated").exit_code == 0
    [(_, alert)] = inbox.take()
    assert (alert["title"], "superseded" in alert["message"]) == (RESOLVED, True)


def test_with_no_destination_the_database_is_not_even_opened(lab, monkeypatch, tell):
    monkeypatch.setenv("PGDATABASE", "no_such_database")
    assert send(lab) == []
    tell("", "/anything")
    [attempt] = send(lab)
    assert "Cannot connect" in attempt.error
