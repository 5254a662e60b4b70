"""Whatever keeps a feed from being judged is recorded, shown and told to the platform owner, until it is mended."""

import tempfile

from tests.support.lab import feed_table

STOPPED = "{}: the feed cannot be judged"
MENDED = "{}: the fault is resolved"


def faults(lab):
    feeds = lab.cli("status", "--json").json["feeds"]
    return {feed["feed"]: feed["fault"]["error"] for feed in feeds if feed["fault"]}


def edit(lab, old, new):
    """Change the first place in the source's YAML, which is that of the first feed."""
    path = lab.directory / "models" / "sources.yml"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_a_dropped_landing_table_is_shown_and_told_until_it_is_back(lab, inbox, tell, tmp_path):
    tell("_DATA_PLATFORM", "/platform")
    tell("", "/everyone-else")
    lab.declare(owners={"platform": "data platform"})
    lab.deliver()
    assert lab.cli("run").exit_code == 0
    for wrong in (["--feed", "nonsense"], ["--batch", "\ud800"], ["--from", "2026-09-02", "--to", "2026-09-01"]):
        assert lab.cli("run", *wrong).exit_code == 2
    assert faults(lab) == {}

    lab.sql("alter table source_events rename to gone")
    assert [lab.cli(command).exit_code for command in ("run", "sweep")] == [2, 2]
    assert lab.column("select count(*) from fault_error") == [1]
    [(path, alert)] = inbox.take()
    assert (path, alert["title"]) == ("/platform", STOPPED.format("source_events"))
    [error] = faults(lab).values()
    assert "landing.source_events" in error
    assert error in alert["message"]
    shown = lab.cli("status").stdout
    assert shown.index("Not judged since") < shown.index("the platform (data platform)") < shown.index("4 published")
    assert 'partition_gate_fault{feed="source_events"} 1' in lab.cli("status", "--prometheus").stdout
    lab.cli("report", "-o", tmp_path / "report.html")
    assert "Not judged since" in (tmp_path / "report.html").read_text()

    lab.sql("alter table gone rename to source_events")
    assert lab.cli("run").exit_code == 0
    assert inbox.titles() == [("/platform", MENDED.format("source_events"))]
    assert faults(lab) == {}


def test_a_typo_stops_only_its_own_feed_even_one_that_never_ran(lab, inbox, tell):
    tell("_PLATFORM", "/platform")
    lab.deliver()
    lab.add_items(overlap="replace")
    edit(lab, "overlap:", "overlapp:")

    done = lab.cli("run", "--all", "--json")
    assert done.exit_code == 2
    assert [(batch["feed"], batch["final_decision"]) for batch in done.json["batches"]] == [("items", "PUBLISH")]
    assert "Did you mean `overlap`?" in faults(lab)["source_events"]
    assert inbox.titles() == [("/platform", STOPPED.format("source_events"))]
    assert lab.cli("run", "--feed", "items").exit_code == 0
    assert "Did you mean `overlap`?" in lab.cli("status").stdout

    edit(lab, "overlapp:", "overlap:")
    edit(lab, "partition_gate:", "partition_gat:")
    assert lab.cli("run", "--all").exit_code == 2
    assert "has no `partition_gate` block" in faults(lab)["source_events"]

    lab.declare(feed_table("items", publish_as="published_items"))
    assert lab.cli("run").exit_code == 0
    [(_, alert)] = inbox.take()
    assert alert["message"] == "source_events is no longer in the project."
    assert faults(lab) == {}


def test_a_typo_holds_the_rest_of_its_delivery_and_broken_yaml_stops_every_feed(lab, inbox, tell):
    tell("_PLATFORM", "/platform")
    lab.deliver()
    lab.add_items(delivery="nightly")
    edit(lab, "delivery: nightly", "delivry: nightly")
    assert lab.cli("run", "--feed", "items").exit_code == 2
    assert lab.column("select to_regclass('analytics.published_items')") == [None]
    assert list(faults(lab)) == ["items", "source_events"]
    assert inbox.titles() == [("/platform", "2 feeds cannot be judged")]

    edit(lab, "delivry:", "delivery:")
    assert lab.cli("run", "--all").exit_code == 0
    assert inbox.titles() == [("/platform", MENDED.format("2 feeds"))]

    edit(lab, "sources:", "sources: [")
    assert lab.cli("run", "--all").exit_code == 2
    assert list(faults(lab)) == ["items", "source_events"]
    assert inbox.titles() == [("/platform", "2 feeds cannot be judged")]


def test_a_database_that_cannot_be_reached_is_told_without_the_ledger(lab, inbox, tell, monkeypatch, tmp_path):
    tell("_PLATFORM", "/platform")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("PGDATABASE", "no_such_database")
    inbox.broken.add("/platform")
    assert lab.cli("run").exit_code == 1
    inbox.broken.clear()
    assert [lab.cli("run").exit_code for _ in range(2)] == [1, 1]
    [(_, alert)] = inbox.take()
    assert alert["title"] == "The gate cannot use its database"
    assert "no_such_database" in alert["message"]
    assert lab.cli("status").exit_code == 1
