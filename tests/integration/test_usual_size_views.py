"""`status`, the alerts and the report show the usual size as an estimate, and never call adopted history verified."""

from tests.support.lab import SIGNED
from tests.support.programs import browser_page

ESTIMATE = "usually about 200 (an estimate)"


def test_the_usual_size_stands_beside_the_count(lab, inbox, tell, tmp_path):
    tell("", "/all")
    lab.declare(counts="at_least", min_volume="60%", completions=None)
    whole = {"acme": 200, "bolt": 200, "cask": 200}
    for day, landed in {"01": whole, "08": whole, "15": whole, "22": {"acme": 200, "bolt": 3}}.items():
        lab.expect(day, dict.fromkeys(whole, 1), f"2026-09-{day}", due_in="-1 hour")
        lab.land(day, landed, f"2026-09-{day}")
    assert lab.cli("run").exit_code == 20

    [(_, alert)] = inbox.take()
    assert f"cask 2026-09-22: MISSING_DELIVERY, 0 of 1 landed, {ESTIMATE}" in alert["message"]
    assert "bolt 2026-09-22: LOW_VOLUME, 3 landed, 1 declared, about 200 rows are usual, an est" in alert["message"]
    assert ESTIMATE in lab.cli("status").stdout
    assert ESTIMATE in lab.cli("status", "--tenant", "acme", "--date", "2026-09-22").stdout
    [feed] = lab.cli("status", "--json").json["feeds"]
    assert {finding["usual_row_count"] for finding in feed["findings"]} == {200}
    assert {one["usual_row_count"] for one in feed["partitions"]} == {200, None}

    lab.cli("report", "--tenant", "bolt", "--output", tmp_path / "bolt.html")
    with browser_page() as page:
        page.goto((tmp_path / "bolt.html").as_uri())
        assert f"3 landed, 1 declared; {ESTIMATE}" in page.inner_text("#detail")
        assert ESTIMATE in page.inner_text("#findings")


def test_adopted_history_that_has_changed_is_never_called_publish(lab, tmp_path):
    lab.land(tenants={"acme": 2})
    lab.sql("delete from delivery_completion")
    lab.cli("adopt", "--to", "2026-09-22", *SIGNED)
    lab.sql("update source_events set amount = amount + 1")
    assert lab.cli("run", "--batch", "2026-09-23", "--junit", tmp_path / "gate.xml").exit_code == 0
    explain = ("status", "--tenant", "acme", "--date", "2026-09-22")
    for shown in (lab.cli(*explain).stdout, (tmp_path / "gate.xml").read_text()):
        assert "ADOPT (history from before the gate, not verified)" in shown
        assert "PUBLISH" not in shown

    lab.sql("delete from source_events where amount = 11")
    assert lab.cli("run", "--batch", "2026-09-23").exit_code == 20
    assert "ROWS_REMOVED: published rows have gone from the landing table" in lab.cli(*explain).stdout
