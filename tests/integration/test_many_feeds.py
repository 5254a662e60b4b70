"""With several feeds, `status`, the report and the alerts put the worst first and say each thing once."""

import re
import shlex
from datetime import timedelta

from partition_gate_dagster.alerts import sending
from tests.support.lab import BATCH, DAY, feed_table
from tests.support.programs import browser_page

SILENT = ["orders", "refunds", "visits", "weights"]


def declare(lab, *names, **settings):
    lab.declare(*(feed_table(name, publish_as=f"published_{name}", **settings) for name in names))


def monday(lab):
    """One tenant is silent in four feeds. Of the others, one is stale, one has lost its table, and one is whole."""
    lab.deliver(due_in="-1 hour")
    for name in SILENT:
        lab.sql(f"create table {name} as select * from source_events where tenant_id <> 'tenant_c'")
    lab.sql("create table audits as table source_events; create table stale as table source_events")
    lab.sql("update stale set loaded_at = now() - interval '9 hours'")
    declare(lab, *SILENT, "audits", "stale", "zones", owners={"producer": "stores"})
    assert lab.cli("run", "--all").exit_code == 1


def feed_lines(text):
    return re.findall(r"^([a-z]+) {2,}(not judged|\w+)", text, re.MULTILINE)[1:]


def test_one_silent_tenant_is_one_entry_and_one_alert_until_it_is_resolved(lab, inbox, tell, monkeypatch):
    for role in ("PRODUCER", "CONSUMER", "PLATFORM"):
        tell(f"_{role}", f"/{role.lower()}")
    monday(lab)
    alerts = inbox.take()
    titles = [
        ("/consumer", f"stale: batch {BATCH} is held"),
        ("/platform", "zones: the feed cannot be judged"),
        ("/producer", "4 feeds: 4 batches are held"),
    ]
    assert sorted((path, alert["title"]) for path, alert in alerts) == titles
    together = "tenant_c: 4 batches in 4 feeds (MISSING_DELIVERY)"
    assert f"{together}: {', '.join(SILENT)}" in dict(alerts)["/producer"]["message"]

    failing = [("zones", "not judged"), ("stale", "HOLD"), *((name, "RECOVER") for name in SILENT)]
    screen = lab.cli("status").stdout
    assert screen.startswith("7 feeds: 1 not judged, 5 failing, 1 with nothing to act on\n")
    assert feed_lines(screen) == [*failing, ("audits", "published")]
    assert (screen.count(together), screen.count("the producer (stores) must act")) == (1, 1)
    assert f"waive --batch {BATCH}" in screen
    assert len(screen.splitlines()) < 30
    assert feed_lines(lab.cli("status", "--failing").stdout) == failing
    assert [one["feed"] for one in lab.cli("status", "--failing", "--json").json["feeds"]] == [*dict(failing)]

    lab.cli("alerts")
    assert inbox.take() == []
    with monkeypatch.context() as a_day_later:
        a_day_later.setattr(sending, "_REMIND_AFTER", timedelta())
        lab.cli("alerts")
        assert inbox.titles() == [(path, f"Still open. {title}") for path, title in titles]
        a_day_later.setenv("PARTITION_GATE_REMINDERS", "off")
        lab.cli("alerts")
        assert inbox.take() == []

    for name in SILENT:
        lab.sql(f"insert into {name} select * from source_events where tenant_id = 'tenant_c'")
    [command] = re.findall(r"partition-gate (run .*?) --project", screen.partition(together)[2].partition("\n\n")[0])
    lab.cli(*shlex.split(command))
    assert inbox.titles() == [("/producer", "4 feeds: 4 batches are resolved")]


def test_a_reminder_comes_a_day_after_the_last_message(lab, inbox, tell):
    tell("", "/all")
    lab.deliver(but=["tenant_c"], due_in="-1 hour")
    lab.cli("run")
    lab.sql("alter table alert disable trigger append_only")
    for hours, messages in ((23, 1), (1, 1), (0, 0)):
        lab.sql("update alert set sent_at = sent_at - %s", timedelta(hours=hours))
        lab.cli("alerts")
        assert len(inbox.take()) == messages


def test_a_gate_that_has_stopped_running_is_not_green_and_a_removed_feed_is_not_failing(lab):
    lab.deliver()
    lab.sql("create table orders as table source_events; create table visits as table source_events limit 1")
    declare(lab, "orders", "visits", due_every="26h")
    lab.cli("run", "--all")
    lab.sql("alter table gate_run disable trigger append_only")
    lab.sql("update gate_run set started_at = started_at - interval '2 days'")
    lab.sql("update feed set surveyed_at = surveyed_at - interval '2 days'")
    screen = lab.cli("status", "--failing").stdout
    assert feed_lines(screen) == [("visits", "not judged"), ("orders", "not judged")]
    assert "the gate has not run in that time" in screen

    declare(lab, "orders", due_every="26h")
    lab.cli("run")
    assert feed_lines(lab.cli("status").stdout)[:2] == [("orders", "published"), ("visits", "removed")]
    assert "visits" not in lab.cli("status", "--prometheus").stdout
    assert lab.cli("status", "--failing").stdout == "2 feeds: 2 with nothing to act on\n"


def test_a_deliverys_table_that_sends_nothing_at_all_is_not_green(lab):
    lab.deliver()
    lab.sql("create table items (like source_events); create table item_manifest (like expected_partitions)")
    items = feed_table("items", publish_as="published_items", delivery="nightly", manifest="item_manifest")
    lab.declare(feed_table(delivery="nightly"), items, {"name": "item_manifest"})
    assert lab.cli("run", "--all").exit_code == 20
    for selection in ([], ["--date", DAY]):
        assert feed_lines(lab.cli("status", "--failing", *selection).stdout)[0] == ("items", "REJECT_MANIFEST")
    assert "MANIFEST_MISSING" in lab.cli("status", "--feed", "items").stdout


def test_the_report_opens_with_the_same_page_and_leads_to_each_feed(lab, tmp_path):
    monday(lab)
    done = lab.cli("report", "--output", tmp_path / "report.html", "--json").json
    assert (done["feed"], len(done["feeds"]), done["states"]["published"]) == (None, 7, 4)
    with browser_page(width=360, height=740) as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator("#feeds tbody th").all_inner_texts() == ["zones", "stale", *SILENT, "audits"]
        assert "tenant_c: 4 batches in 4 feeds" in page.inner_text("#to-do")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        for feed, words in (("orders", "MISSING_DELIVERY"), ("zones", "Not judged since"), ("stale", "STALE")):
            page.get_by_role("link", name=feed, exact=True).click()
            page.get_by_role("heading", name=f"Deliveries of {feed}").wait_for()
            assert words in page.inner_text("#page")
            assert page.locator("#map tbody tr").count() == (0 if feed == "zones" else 4)
            page.get_by_role("link", name="All feeds").click()
        assert errors == []


def test_on_a_phone_a_long_report_shows_a_tapped_cell_and_hides_nothing_in_a_box(lab, tmp_path):
    tenants = {f"store_{number:02}": 1 for number in range(30)}
    for day in range(1, 29):
        lab.deliver(f"b{day}", tenants, f"2026-08-{day:02}", but=[f"store_{day:02}"], due_in="-1 hour")
    lab.cli("run")
    lab.cli("report", "--output", tmp_path / "report.html")
    with browser_page(width=360, height=740) as page:
        page.goto((tmp_path / "report.html").as_uri())
        for row in (0, 17, 40):
            cell = page.locator("#map tbody tr").nth(row).locator("td").first
            cell.click()
            tapped, detail = cell.bounding_box(), page.locator("#detail").bounding_box()
            assert tapped["y"] + tapped["height"] <= detail["y"] <= 740.5 - detail["height"]
            assert page.inner_text("#detail h3") in cell.get_attribute("title")
        boxed = """found => found.filter(one => getComputedStyle(one).overflowY === 'auto'
            && (one.scrollWidth > one.clientWidth || one.scrollHeight > one.clientHeight)).map(one => one.outerHTML)"""
        assert page.eval_on_selector_all("main *", boxed) == []
        edges = "found => found.map(one => one.getBoundingClientRect()).flatMap(box => [box.left, box.right])"
        assert all(0 <= edge <= 360 for edge in page.eval_on_selector_all(".chart :is(text, circle)", edges))
        findings = page.locator("#findings tbody tr:visible")
        assert findings.count() == 15
        page.get_by_text("Show all 28 findings").click()
        assert findings.count() == 28
