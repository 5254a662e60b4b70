"""`status`, `report` and `run --junit` over one ledger that has something of everything. No test here changes it."""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from jsonschema import Draft202012Validator
from prometheus_client.parser import text_string_to_metric_families

from partition_gate_dagster.evidence.records import Report
from partition_gate_dagster.gate.request import Request
from partition_gate_dagster.gate.runner import run_gate
from partition_gate_dagster.project.project import Project
from partition_gate_dagster.reporting import page
from partition_gate_dagster.reporting.junit import junit
from tests.support.lab import feed_table
from tests.support.programs import browser_page

HOSTILE = "</script><img src=x onerror=alert(1)>\x1b[2J[red]"
THREE = {"acme": 2, "bolt": 2, "cask": 2}
FEED = ("--feed", "source_events")
SCHEMAS = Path(__file__).parents[2] / "docs" / "reference"


@pytest.fixture(scope="module")
def world(open_lab, tmp_path_factory):
    """From the 1st: whole; bolt late; cask missing; cask and bolt waived; stale; cask not yet due; broken rows."""
    with open_lab() as lab:
        lab.sql("create view hourly as select * from source_events")
        lab.declare(
            feed_table(owners={"producer": "billing"}), feed_table("hourly", publish_as="hours", overlap="append")
        )
        lab.deliver("whole", THREE, "2026-09-01")
        lab.deliver("late", THREE, "2026-09-02", due_in="-3 hours")
        lab.sql(
            "update source_events set loaded_at = now() - interval '4 hours'"
            " where batch_id = 'late' and tenant_id <> 'bolt'"
        )
        lab.deliver("gap", THREE, "2026-09-03", but=["cask"], due_in="-1 minute")
        lab.deliver("excused", THREE, "2026-09-04", but=["bolt", "cask"])
        lab.deliver("stale", THREE, "2026-09-05")
        lab.sql("update source_events set loaded_at = now() - interval '9 hours' where batch_id = 'stale'")
        lab.deliver("odd", {HOSTILE: 1}, "2026-09-07", but=[HOSTILE])
        lab.sql(
            "insert into source_events values ('x', null, '2026-09-07', 'odd', 1, now()),"
            " ('y', 'zulu', 'infinity', 'odd', 1, now()), ('z', 'zulu', '20260-09-07', 'odd', 1, now())"
        )
        reason = "bolt and cask are moving"
        lab.cli("waive", "--batch", "excused", "--by", "finance", "--reason", reason, "--expires", "1h", *FEED)
        xml = tmp_path_factory.mktemp("ci") / "new folder" / "gate.xml"
        run = lab.cli("run", "--json", "--junit", xml, *FEED)
        lab.deliver("early", THREE, "2026-09-06", but=["cask"])
        project = Project(lab.directory)
        run_gate(project, project.feed("source_events"), Request(batch_ids=("early",), automatic=True))
        lab.deliver("second hour", {"acme": 1, "bolt": 5}, "2026-09-01", but=["bolt"])
        lab.cli("run", "--batch", "whole", "--batch", "second hour", "--feed", "hourly")
        yield SimpleNamespace(lab=lab, cli=lab.cli, run=run, junit=xml)


@pytest.fixture(scope="module")
def browser():
    with browser_page() as opened:
        yield opened


def grid_of(text):
    return {
        name: marks.split() for name, marks in re.findall(r"^(acme|bolt|cask) +([.Xhw~ ]+?)(?: \d.*)?$", text, re.M)
    }


def test_the_grid_puts_the_worst_tenant_first_and_needs_no_colour(world):
    done = world.cli("status", *FEED)
    assert done.exit_code == 0
    assert list(grid_of(done.stdout).items()) == [
        ("cask", list("..Xwh~")),
        ("bolt", list("..hwh~")),
        ("acme", list("..h.h~")),
    ]
    assert "\x1b" not in done.stdout
    assert "RECOVER: the producer (billing) must act." in done.stdout
    assert "partition-gate waive --batch stale" in done.stdout
    assert "early" not in done.stdout


def test_a_narrow_window_wraps_all_but_the_commands(world, monkeypatch):
    monkeypatch.setenv("COLUMNS", "44")
    lines = world.cli("status", *FEED).stdout.splitlines()
    above_the_advice = lines[: next(index for index, line in enumerate(lines) if "must act" in line)]
    assert max(map(len, above_the_advice)) <= 44
    assert grid_of("\n".join(lines))["cask"] == list("..Xwh~")


def test_filters_narrow_the_partitions_and_the_incidents(world):
    [feed] = world.cli(
        "status", "--tenant", "cask", "--from", "2026-09-02", "--to", "2026-09-04", "--json", *FEED
    ).json["feeds"]
    assert [(p["business_date"], p["state"], p["reasons"]) for p in feed["partitions"]] == [
        ("2026-09-03", "held", ["MISSING_DELIVERY"]),
        ("2026-09-04", "waived", []),
        ("2026-09-02", "published", []),
    ]
    [incident] = feed["incidents"]
    assert (incident["batch_id"], incident["decision"], incident["must_act"]) == ("gap", "RECOVER", "producer")
    assert [(waiver["batch_id"], waiver["tenant_ids"]) for waiver in feed["waivers"]] == [("excused", ["cask"])]
    assert "no partition in this selection" in world.cli("status", "--tenant", "nobody").stdout


def test_a_partition_of_several_batches_is_as_bad_as_its_worst(world):
    feeds = {feed["feed"]: feed for feed in world.cli("status", "--json").json["feeds"]}
    assert list(feeds) == ["hourly", "source_events"]
    assert (feeds["hourly"]["states"]["held"], feeds["hourly"]["states"]["published"]) == (2, 1)
    told = world.cli("status", "--feed", "hourly", "--tenant", "bolt", "--date", "2026-09-01").stdout
    assert "bolt, 2026-09-01: failed a check" in told
    assert told.index("0 of 5 landed") < told.index("2 of 2 landed")


@pytest.mark.parametrize(
    ("tenant", "day", "words"),
    [
        ("cask", 3, ["0 of 2 landed", "none has arrived", "run --batch gap", "waive --batch gap --tenant cask"]),
        ("acme", 3, ["held with the rest of the batch", "cask", "MISSING_DELIVERY", "run --batch gap"]),
        ("acme", 5, ["STALE", "the consumer must act", "waive --batch stale"]),
        ("bolt", 2, ["2h 58m late", "2 rows in analytics.published_batch", "history --batch late"]),
        ("cask", 4, ["published under a waiver", "Waiver 1 by finance accepts MISSING_DELIVERY"]),
        ("cask", 6, ["not yet due", "run --batch early"]),
        ("cask", 9, ["in no batch", "run --from 2026-09-09 --to 2026-09-09"]),
    ],
)
def test_one_partition_is_explained_with_the_next_command(world, tenant, day, words):
    told = world.cli("status", "--tenant", tenant, "--date", f"2026-09-0{day}", *FEED).stdout
    assert [word for word in words if word not in told] == [], told


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["status", "--date", "2026-09-01", "--to", "2026-09-02"], "not both"),
        (["status", "--from", "2026-09-02", "--to", "2026-09-01"], "is after"),
        (["status", "--json", "--prometheus"], "not both"),
        (["status", "--failing", "--prometheus"], "not both"),
        (["status", "--feed", "hourli"], "Did you mean `hourly`?"),
        (["report", "--tenant", "cask"], "several feeds"),
        (["report", "--tenant", "nobody", *FEED], "no partition of tenant `nobody`"),
        (["report", "--output", ".", *FEED], "Cannot write ."),
        (["run", "--junit", ".", *FEED], "Cannot write ."),
        (["alerts"], "No alert destination is set"),
    ],
)
def test_wrong_usage_is_named(world, arguments, complaint):
    done = world.cli(*arguments)
    assert (done.exit_code, complaint in done.stderr) == (2, True), done


def test_prometheus_reads_the_gauges(world):
    families = text_string_to_metric_families(world.cli("status", "--prometheus").stdout)
    samples = {
        (sample.name.removeprefix("partition_gate_"), sample.labels.pop("feed"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }
    expected = {
        ("partitions", "source_events", "published"): 7,
        ("partitions", "source_events", "waived"): 2,
        ("partitions", "source_events", "waiting"): 3,
        ("partitions", "source_events", "held"): 10,
        ("incidents", "source_events", "RECOVER"): 2,
        ("incidents", "source_events", "HOLD"): 1,
        ("incidents", "source_events", "UNKNOWN"): 0,
        ("open_findings", "source_events", "MISSING_DELIVERY"): 2,
        ("active_waivers", "source_events"): 1,
        ("overdue_findings", "hourly"): 0,
        ("open_findings", "hourly", "MISSING_DELIVERY"): 1,
    }
    assert {key: samples[key] for key in expected} == expected
    ahead = samples["next_waiver_expiry_timestamp_seconds", "source_events"]
    assert 3000 < ahead - samples["last_run_timestamp_seconds", "source_events"] <= 3600


def test_the_views_import_neither_dbt_nor_dagster_nor_apprise(world, tmp_path):
    script = (
        "import sys; from partition_gate_dagster.cli.app import app\n"
        f"for command in (['status'], ['report', '--feed', 'hourly', '-o', {str(tmp_path / 'r.html')!r}]):\n"
        "    app(command, standalone_mode=False)\n"
        "print(sorted({'dbt', 'dagster', 'apprise', 'psycopg2'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=world.lab.directory, capture_output=True, text=True)
    assert done.stdout.endswith("['psycopg2']\n"), done.stderr


def test_junit_has_a_case_for_each_batch(world):
    [suite] = ElementTree.parse(world.junit).getroot()
    failures = {case.get("name"): case.find("failure") for case in suite}
    assert {name: None if failure is None else failure.get("type") for name, failure in failures.items()} == {
        f"batch {batch['batch_id']}": None if batch["final_decision"] == "PUBLISH" else batch["final_decision"]
        for batch in world.run.json["batches"]
    }
    assert (world.run.exit_code, suite.get("tests"), suite.get("failures"), suite.get("errors")) == (20, "6", "3", "0")
    assert failures["batch gap"].text == "MISSING_DELIVERY, cask, 2026-09-03, 0 of 2 landed"


def test_junit_has_a_passing_case_when_there_is_nothing_to_judge():
    [[case]] = ElementTree.fromstring(junit(Report.model_construct(batches=[])))
    assert (case.get("name"), list(case)) == ("nothing to judge", [])


def test_a_run_that_cannot_start_leaves_no_passes_for_ci(world, tmp_path, monkeypatch):
    earlier = tmp_path / "gate.xml"
    earlier.write_text(world.junit.read_text())
    monkeypatch.setenv("DBT_TARGET", "no_such_target")
    assert world.cli("run", "--junit", earlier, *FEED).exit_code == 2
    [[case]] = ElementTree.parse(earlier).getroot()
    assert "no_such_target" in case.find("error").get("message")


def test_the_schema_holds_for_a_real_report_and_not_for_a_damaged_one(world):
    validator = Draft202012Validator(json.loads((SCHEMAS / "report.schema.json").read_text()))
    document = world.run.json
    validator.validate(document)
    document["batches"][0]["final_decision"] = "MAYBE"
    assert not validator.is_valid(document)


def test_the_report_works_in_a_browser_with_no_network(world, browser, tmp_path):
    path = tmp_path / "report.html"
    assert world.cli("report", "--output", path, "--json", *FEED).json["states"]["held"] == 10
    events = []
    browser.on("request", lambda request: events.append(request.url))
    for trouble in ("pageerror", "console", "dialog"):
        browser.on(trouble, lambda event: events.append(event))
    browser.goto(path.as_uri())

    rows = {row.locator("th").inner_text(): row.locator("td") for row in browser.locator("#map tbody tr").all()}
    assert "".join(rows["cask"].all_inner_texts()) == "··\N{MULTIPLICATION SIGN}w=~"
    assert "".join(rows["bolt"].all_inner_texts()) == "·+=w=~"
    assert HOSTILE.replace("\x1b", r"\x1b") in rows
    assert browser.locator("img").count() == 0

    rows["bolt"].nth(1).click()
    assert "2h 58m late" in browser.inner_text("#detail")
    for key in ("ArrowRight", "ArrowUp", "ArrowUp"):
        browser.keyboard.press(key)
    detail = browser.inner_text("#detail")
    assert [w for w in ("cask, 2026-09-03", "MISSING_DELIVERY", "0 of 2 landed") if w not in detail] == [], detail
    evidence = next(batch["evidence"] for batch in world.run.json["batches"] if batch["batch_id"] == "gap")
    assert browser.get_attribute("#detail a", "href") == Path(evidence).as_uri()

    ranking = [row.locator("th, td").all_inner_texts()[:4] for row in browser.locator("#lateness tbody tr").all()]
    assert ranking == [["cask", "1", "0", "1"], ["bolt", "1", "1", "0"]]
    assert browser.locator("#arrival .after").count() == browser.locator("#arrival .out").count() == 1
    assert "bolt and cask are moving" in browser.inner_text("#waivers")
    assert events == [path.as_uri()]

    legend = {item.locator(".cell").inner_text(): item.inner_text() for item in browser.locator(".legend li").all()}
    counts = {glyph: int(text.rpartition(": ")[2]) for glyph, text in legend.items() if glyph}
    assert counts == Counter(filter(None, browser.locator("#map td").all_inner_texts()))
    assert "3 partitions with no tenant or no date" in browser.inner_text("#partitions")


def test_on_a_phone_each_finding_shows_its_reason_and_counts_with_no_sideways_scroll(world, browser, tmp_path):
    path = tmp_path / "report.html"
    world.cli("report", "--output", path, *FEED)
    page = browser.context.browser.new_page(viewport={"width": 360, "height": 740})
    page.goto(path.as_uri())
    too_wide = "found => found.filter(each => each.scrollWidth > each.clientWidth).map(each => each.outerHTML)"
    assert page.eval_on_selector_all("html, .rows", too_wide) == []
    finding = page.locator("#findings tbody tr", has_text="2026-09-03")
    assert "MISSING_DELIVERY" in finding.inner_text()
    labelled = "cells => cells.map(cell => getComputedStyle(cell, '::before').content + cell.innerText)"
    assert finding.locator(".number").evaluate_all(labelled) == ['"Declared"2', '"Landed"0']


def test_a_tenants_report_holds_nothing_of_the_others(world, tmp_path):
    path = tmp_path / "cask.html"
    world.cli("report", "--tenant", "cask", "--output", path, *FEED)
    html = path.read_text()
    assert [word for word in ("cask", "MISSING_DELIVERY", "STALE") if word not in html] == []
    others = (
        "finance",
        "(no tenant)",
        "acme",
        "bolt",
        "zulu",
        "onerror",
        '"odd"',
        ">odd<",
        "the newest is from",
        world.lab.directory.parent.name,
    )
    assert [word for word in others if word in html] == []


def test_a_report_past_the_limit_is_refused_and_an_empty_one_says_so(world, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_PARTITIONS", 5)
    path = tmp_path / "report.html"
    assert "Narrow it with --from" in world.cli("report", "-o", path, *FEED).stderr
    assert not path.exists()
    assert world.cli("report", "-o", path, "--to", "2020-01-01", *FEED).exit_code == 0
    assert "no partition in this selection" in path.read_text()
